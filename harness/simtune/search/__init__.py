"""The optimisers, the loop that runs them, and the recording of their results."""
