"""Holds what the story metrics share."""
