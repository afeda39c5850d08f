"""The runtimes that encode and decode windows."""
