"""UniEval: evaluation as yes-or-no questions (Zhong et al., 2022)."""
