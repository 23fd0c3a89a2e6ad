"""Trains T5Score (Qin et al., 2023). The metric itself is in harness_likelihood."""
