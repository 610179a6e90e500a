"""Steps that find a trait's region, or its speech, in a capture."""
