"""Commands that load the plugins in their own process."""
