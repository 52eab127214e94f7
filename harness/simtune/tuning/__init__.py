"""`simtune tune`: finds CMA-ES settings on reference functions, and writes them as presets."""
