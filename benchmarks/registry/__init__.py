"""Several fingers of one person, as a civil registry uses them."""
