"""Implements CTC, which measures information alignment between texts (Deng et al., 2021)."""
