"""Measures and calibrates the engine on labelled captures."""
