"""Shared foundations: audio, features, tokens, tables, files, the cache and user-facing errors."""
