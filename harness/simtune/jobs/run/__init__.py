"""`simtune run`: optimise a study."""
