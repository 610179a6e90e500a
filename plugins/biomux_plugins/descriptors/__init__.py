"""Feature extraction that several traits share."""
