"""A test double of MathWorks' `matlab` package. See `matlab.engine`."""


class double(list):
    """A numeric array, as a list of rows. Like the real one, it is not a float."""
