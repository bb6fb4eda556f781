"""The figures of docs/sources.md, drawn from the public API. Each module has a seeded `draw`."""
