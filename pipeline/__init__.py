"""What runs in the field. Imports no torch."""
