"""An FMI 2 or 3 model, run by FMPy."""
