"""The template cache and the change feed."""
