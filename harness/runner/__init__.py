"""Predict, measure, summarize."""
