"""What the recipes' benchmarks share."""
