"""Things to optimise: the braking model and the BBOB functions."""
