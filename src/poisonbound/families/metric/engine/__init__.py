"""The compiled steps of the metric detector."""
