"""Enroll, identify, verify and stream. It knows neither gRPC nor SQL."""
