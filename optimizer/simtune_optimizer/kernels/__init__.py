"""The compiled CMA-ES behind both `CMAES` and `run_batch`. It works in the unit cube.

Runs advance in groups of four, one per SIMD lane. Linear algebra handles a whole group at once;
decisions are plain scalar code on one run's record. No run's result depends on its neighbours.

A *run* is one optimisation with one seed, and a *restart* starts its search afresh. A *slot* is a
row that holds one candidate of a generation. An *elite* is a parent that competes again. As in
Hansen's tutorial, z is a standard normal vector, y = z @ factor is a *step*, and the candidate's
*point* is x = mean + sigma·y. `g` is the index of a group, and `n` is the dimension.
"""
