"""The `biomux` command. Each command imports what it needs, so that client commands start fast."""
