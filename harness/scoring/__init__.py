"""Arithmetic on rows of numbers: summaries, intervals and paired tests. It needs no session."""
