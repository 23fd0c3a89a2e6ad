"""T5Score's training (Qin et al., 2023). The metric is in harness_likelihood."""
