"""Trains MANPLTS (Ghazarian et al., 2021)."""
