"""Reading rule files."""
