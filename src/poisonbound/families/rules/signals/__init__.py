"""Finding, with no data, the series that alerts learn from."""
