"""NumPy code that adjusts a run between generations: a fitted quadratic, and a guard.

The guard deals with *obstacles*: broken limits, failed evaluations and penalty values. An *excess*
is how far a point is beyond a limit, and is negative within it. This code reads and changes a run
only through a `RunView`.
"""
