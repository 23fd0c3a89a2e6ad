"""MANPLTS's training (Ghazarian et al., 2021)."""
