"""Compares prints, and gives each a search key."""
