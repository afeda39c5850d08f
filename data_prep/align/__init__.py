"""Aligning long recordings with their transcripts, and cutting them into segments."""
