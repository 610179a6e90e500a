"""Loads the plugins, and combines them into each gallery's pipeline."""
