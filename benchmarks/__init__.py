"""Measures Biomux on real captures. Run `python -m benchmarks --help`."""
