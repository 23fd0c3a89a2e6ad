"""The sandbox's own process."""
