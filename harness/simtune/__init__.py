"""Calibrate slow simulations with CMA-ES, and never lose one."""
