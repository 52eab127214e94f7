"""`simtune reproduce`: the publications' experiments, beside their printed figures."""
