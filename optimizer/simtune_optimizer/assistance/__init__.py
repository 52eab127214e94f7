"""Model assistance: a quadratic fitted to recent evaluations steers the engine's distribution."""
