"""Drafts of transcripts, and the files that people correct them in."""
