"""The interfaces for plugins. Import these names from `harness` itself."""
