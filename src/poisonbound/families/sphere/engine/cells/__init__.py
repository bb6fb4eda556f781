"""The exact search for the best record against ``nearest-out``."""
