"""Finding, downloading and parsing data files."""
