"""The recognizer and its correctors, which are all that runs in the field. This package imports no torch."""
