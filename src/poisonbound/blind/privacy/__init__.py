"""Decoys that protect privacy, and the releases that hold them."""
