"""`python -m biomux_client.sensor site.toml`."""

from biomux_client.sensor.main import main

main()
