"""How the results of ``rules check`` and ``rules audit`` are shown."""
