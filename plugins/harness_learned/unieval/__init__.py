"""Implements UniEval, which evaluates by yes-or-no questions (Zhong et al., 2022)."""
