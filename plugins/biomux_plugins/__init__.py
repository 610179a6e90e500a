"""The built-in plugins. They use `biomux.sdk` alone, as any other plugin does."""
