"""Many CMA-ES runs on cheap reference functions, and how well they did."""
