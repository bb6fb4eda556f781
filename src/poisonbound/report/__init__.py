"""Renderers. Each formats one finished value and computes nothing."""
