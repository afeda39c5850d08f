"""Data augmentation: speed, pitch, rooms, noise, radio channels and SpecAugment."""
