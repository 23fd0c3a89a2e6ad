"""Holds what all the recipes share: one training loop, its folder, its network and its data."""
