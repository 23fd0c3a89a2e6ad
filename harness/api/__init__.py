"""What a plugin sees. Import these names from `harness` itself."""
