"""What acts between the engine's generations: a fitted quadratic, and a guard among obstacles."""
