"""The 24 noiseless BBOB functions and their MA-BBOB blends, compiled for many runs at once."""

from simtune_models.bbob.functions import FUNCTIONS
from simtune_models.bbob.problems import DIMENSIONS, INSTANCES, Blend, batch, problem

__all__ = ["DIMENSIONS", "FUNCTIONS", "INSTANCES", "Blend", "batch", "problem"]
