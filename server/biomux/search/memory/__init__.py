"""The search in each worker's own memory."""
