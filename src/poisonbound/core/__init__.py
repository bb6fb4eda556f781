"""Values, results and the interface that every other layer shares."""
