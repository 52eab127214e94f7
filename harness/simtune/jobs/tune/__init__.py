"""`simtune tune`: tune CMA-ES on reference functions."""
