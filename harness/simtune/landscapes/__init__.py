"""`simtune landscape`: sample a problem, and find the benchmark functions that it resembles."""
