"""The width of the BBOB kernel's SIMD vectors. Each lane holds one point that is evaluated."""

from simtune_numba.memory import make_load, make_stack_vectors
from simtune_numba.simd import make_full

WIDTH = 16  # four AVX2 registers

load = make_load(WIDTH)
full = make_full(WIDTH)
stack_vectors = make_stack_vectors(WIDTH)
