"""Detectors from scikit-learn, PyOD and River, which are attacked by querying them."""
