"""The compiled CMA-ES behind both `CMAES` and `run_batch`. It works in the unit cube.

Runs advance in packs of four, one per SIMD lane. Linear algebra handles a whole pack at once;
decisions are plain scalar code on one run's record. No run's result depends on its neighbours.
"""
