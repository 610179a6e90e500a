"""From captures to observations. It knows nothing of tracks."""
