"""What a study asks for: one score from many simulations, allowed points, and a sound answer."""
