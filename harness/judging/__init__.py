"""Judging the judges: metrics against people, and systems against each other by a judge's verdicts."""
