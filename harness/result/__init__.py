"""The versioned result format."""
