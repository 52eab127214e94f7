"""The 24 noiseless BBOB functions and their MA-BBOB blends, compiled for many runs at once."""

from simtune_models.bbob.problems import Batch, Blend, Problem, batch, problem

__all__ = ["Batch", "Blend", "Problem", "batch", "problem"]
