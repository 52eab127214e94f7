"""Extensions to numba that the optimiser and the models share. This package is private.

`simd` and `memory` give compiled code explicit SIMD vectors, and `caching` keeps compiled code on
disk. `vector_type` and `llvm` teach numba the vectors, and rest on its internals.
"""
