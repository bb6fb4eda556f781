"""Floors on the share of the traffic that an attacker needs."""
