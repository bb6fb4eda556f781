"""A refitted detector under audit: its states, findings and advice."""
