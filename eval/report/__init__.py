"""Presenting results: tables, charts, reports and the model card."""
