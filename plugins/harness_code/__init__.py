"""Functional correctness: generated programs, run in a sandbox."""
