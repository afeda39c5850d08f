"""A run's stages in order, its folder and its identity."""
