"""One folder for each kind of detector."""
