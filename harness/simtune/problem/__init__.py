"""The rules of a problem, as functions that touch neither the store nor the pool."""
