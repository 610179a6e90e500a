"""From a picture to minutiae and ridge flow."""
