"""Detectors that re-estimate their column scales, or their covariance, as they learn."""
