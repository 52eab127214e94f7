"""Tuners, which search for good CMA-ES settings. Each asks for runs and is sent their results.

A *trial* is one configuration, scored on several runs. A *race* gives its configurations a few runs
each, and more only to the better ones. An *incumbent* is the best configuration so far at one
budget, and a *baseline* is a configuration that the tuned ones are compared with.
"""
