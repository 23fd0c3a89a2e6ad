"""YAML to a validated task, and a task to samples."""
