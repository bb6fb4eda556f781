"""Attacks on other libraries' detectors, which can only be queried and retrained."""
