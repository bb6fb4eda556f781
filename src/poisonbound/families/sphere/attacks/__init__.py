"""Attack strategies, and the search for the cheapest."""
