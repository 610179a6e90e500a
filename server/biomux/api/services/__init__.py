"""One method for each RPC, whatever the transport."""
