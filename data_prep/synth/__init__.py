"""Synthetic corpora, from terms, sentences or phrase templates."""
