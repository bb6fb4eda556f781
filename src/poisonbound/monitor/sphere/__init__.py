"""The hardened hypersphere as a kind of model."""
