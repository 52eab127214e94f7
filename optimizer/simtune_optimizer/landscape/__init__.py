"""Exploratory landscape analysis: flacco's features, and which problems resemble each other."""
