"""Bytes to pixels and samples."""
