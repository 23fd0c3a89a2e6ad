"""What the story metrics share."""
