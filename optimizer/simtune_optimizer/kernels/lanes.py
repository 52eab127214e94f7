"""The widths of the CMA-ES's SIMD vectors, and the functions that read them from its arrays.

Runs advance in *groups* of LANES, and the last axis of each array holds the runs of one group.
`load(a, i, j)` reads `a[i, j, :]`, which is one number of each run. A *strip* is STRIP neighbouring
coordinates of each run: `load_strip(a, i, j)` reads `a[i, j : j + STRIP, :]`.
"""

from simtune_numba.memory import make_gather, make_load
from simtune_numba.simd import make_full, make_sum

LANES = 4  # doubles in an AVX2 register
STRIP = 4  # two strips of sums, with their operands, fill AVX2's sixteen registers

load = make_load(LANES)
load_strip = make_load(LANES * STRIP)
full = make_full(LANES)
full_strip = make_full(LANES * STRIP)
gather = make_gather(LANES)  # reads one field of each run's record, as in gather(runs.sigma)
sum_strip = make_sum(LANES)  # adds up the coordinates of a strip, for each run
