"""One module for each recipe, with a `rows()` that returns its figures."""
