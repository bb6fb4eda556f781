"""The self-retraining hypersphere detector."""
