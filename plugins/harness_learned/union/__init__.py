"""UNION's training (Guan and Huang, 2020)."""
