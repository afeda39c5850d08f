"""Scoring, statistics and reports."""
