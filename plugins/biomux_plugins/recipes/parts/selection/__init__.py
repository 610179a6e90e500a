"""Selectors: steps that keep the best of a vector's features."""
