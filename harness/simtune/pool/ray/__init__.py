"""Puts workers in Ray actors. Nothing outside this folder imports Ray."""
