"""API keys, permissions, lockout and the audit log."""
