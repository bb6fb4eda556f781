"""Strategies that propose records, and the loop that replays them."""
