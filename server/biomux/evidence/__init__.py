"""Calibration, error rates, thresholds and the stopping rule, as pure functions."""
