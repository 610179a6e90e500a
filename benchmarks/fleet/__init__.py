"""What the fault benchmark is made of."""
