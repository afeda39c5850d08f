"""Training correctors, and choosing among them on validation."""
