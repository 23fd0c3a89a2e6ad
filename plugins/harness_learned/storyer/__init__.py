"""Implements StoryER (Chen et al., 2022)."""
