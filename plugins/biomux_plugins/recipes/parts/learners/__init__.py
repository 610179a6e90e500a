"""Steps that learn a scale, an embedding or a classifier."""
