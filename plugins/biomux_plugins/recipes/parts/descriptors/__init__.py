"""Steps that clean a region and turn it into features."""
