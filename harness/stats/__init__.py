"""Statistical methods, as plain functions of numbers."""
