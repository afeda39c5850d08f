"""Finding checkpoints, and writing weights in other formats: a file for each format."""
