"""Tables and the model file."""
