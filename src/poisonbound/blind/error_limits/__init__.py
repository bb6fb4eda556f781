"""The error that injected records force on every estimator."""
