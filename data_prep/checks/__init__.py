"""Checks of a corpus's audio and transcripts."""
