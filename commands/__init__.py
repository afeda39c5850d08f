"""A file for each command, with a plain Python function of its name. No command imports another."""
