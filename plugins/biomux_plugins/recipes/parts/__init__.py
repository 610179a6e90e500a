"""Parts that are neither descriptors, selectors nor fusers."""
