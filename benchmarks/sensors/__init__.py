"""The sensor agent before simulated cameras, with real servers around it."""
