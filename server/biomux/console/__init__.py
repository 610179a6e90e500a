"""The web console: a page, and a second transport to the servicers of the gRPC API."""
