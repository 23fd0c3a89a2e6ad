"""Runs a loaded model, on the plain path that suits any architecture or on fast paths that are checked against it."""
