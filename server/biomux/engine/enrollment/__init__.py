"""Adds, checks and merges subjects."""
