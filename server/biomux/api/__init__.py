"""Translates between the protos and the engine. `grpc/` and `http/` share the rest."""
