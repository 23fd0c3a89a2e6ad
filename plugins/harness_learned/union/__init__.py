"""Trains UNION (Guan and Huang, 2020)."""
