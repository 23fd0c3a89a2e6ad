"""What can be learnt from stored results, with no model."""
