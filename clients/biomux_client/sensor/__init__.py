"""The agent `biomux-sensor`, which runs sources unattended. It needs the extra `sensor`."""
