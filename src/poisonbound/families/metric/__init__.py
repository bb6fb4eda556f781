"""A detector for one metric: three tests that learn, inside fences that cannot move in silence."""
