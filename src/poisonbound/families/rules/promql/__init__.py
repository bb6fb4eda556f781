"""PromQL, from the text of a rule to a graph of plain series."""
