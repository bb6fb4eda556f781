"""Proved floors on the lead of any silent attack."""
