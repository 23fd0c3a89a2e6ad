"""Files to rows: finding, downloading and parsing data."""
