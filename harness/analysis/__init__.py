"""Analyses of stored results, which need no model."""
