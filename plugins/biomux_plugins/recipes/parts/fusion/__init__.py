"""Steps that join the traits' features."""
