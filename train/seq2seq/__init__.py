"""Whisper's side of training: its model, windows, labels and loss."""
