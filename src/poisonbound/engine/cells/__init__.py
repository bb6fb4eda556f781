"""The best record against ``nearest-out``: a search over the window's Voronoi cells."""
