"""Finds the subjects whose keys are nearest to a probe's. Each back end implements `protocol.py`."""
