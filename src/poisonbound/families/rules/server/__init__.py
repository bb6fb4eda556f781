"""Reading rules and samples from a running Prometheus."""
