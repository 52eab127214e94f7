"""Starts process trees that cannot outlive their owner, and ends those that did."""
