"""`simtune transfer`: landscape, tuning, and a comparison of the tuned sets on the simulator."""
