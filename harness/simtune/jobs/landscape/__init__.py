"""`simtune landscape`: find the reference functions that resemble a problem."""
