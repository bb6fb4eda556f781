"""The metric detector as a kind of model."""
