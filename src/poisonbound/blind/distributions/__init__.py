"""Probability distributions, their mixtures and the distances between them."""
