"""Files for ``promtool test rules``, with which Prometheus itself confirms a result."""
