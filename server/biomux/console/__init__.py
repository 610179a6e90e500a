"""The web console: its pages, and the server that gives them out beside the HTTP transport."""
