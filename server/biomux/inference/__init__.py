"""Models by name, in process or on Triton."""
