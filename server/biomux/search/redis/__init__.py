"""The search in Redis's vector sets."""
