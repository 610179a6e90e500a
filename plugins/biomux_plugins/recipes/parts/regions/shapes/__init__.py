"""The active shape model of a face. A shape is 68 complex numbers, x + iy, in the order of the 300-W markup."""
