"""Measures error rates and drift while the server runs."""
