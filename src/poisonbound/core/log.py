"""Warnings that must not wait for the result. They go to the logger named ``poisonbound``."""

import logging

from poisonbound.core.option_names import as_keywords

LOGGER = logging.getLogger("poisonbound")


def log_warning(message: str) -> None:
    """Log one line. The record's `marked` is the text that the command line spells with flags."""
    text = as_keywords(message)
    LOGGER.warning("%s" if text.isprintable() else "%r", text, extra={"marked": message})
