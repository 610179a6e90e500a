"""What `biomux_client.sources` and the sensor agent share. It needs the extra `media`."""
