"""The compiled evaluator of a graph, and the loop that rides the edge of its alerts."""
