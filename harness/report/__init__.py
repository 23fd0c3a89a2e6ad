"""Formatting results for people to read."""
