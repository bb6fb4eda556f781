"""New strings from pieces of others."""

from collections.abc import Sequence

from poisonbound.core.limits import MAX_CELL_LENGTH

DRAWS = 6
"""How many uniform draws one splice takes."""
_UNSAFE_OPENING = "=+-@'"


def spliced(parent: str, target: str, normal: str, draws: Sequence[float]) -> str:
    """Change `parent` by a run of words or characters: add it, swap it in, or cut one out.

    >>> spliced("cache parity error", "kernel panic now", "", [0.0, 0.9, 0.0, 0.5, 0.99, 0.0])
    'cache parity error kernel panic'
    """
    move, unit, start, size, place, cut = draws
    joint = " " if unit > 0.4 else ""
    pieces, donor = _pieces(parent, joint), _pieces(target if move < 0.55 else normal, joint)
    at = int(place * (len(pieces) + 1))
    run = donor[_run(len(donor), start, size)] if move < 0.8 else []
    replaces = 0.35 < move < 0.55 or move > 0.7
    pieces[at : at + replaces * (1 + int(cut**2 * len(pieces) / 2))] = run
    longest = min(5 * max(len(target), len(normal), 32), MAX_CELL_LENGTH)
    return sendable(joint.join(pieces)[:longest])


def sendable(text: str) -> str:
    """A string that a file carries unchanged: no padding, and no opening that reads as a formula.

    >>> sendable(" -1 retries ")
    '1 retries'
    """
    while (trimmed := text.strip().lstrip(_UNSAFE_OPENING)) != text:
        text = trimmed
    return text


def _pieces(text: str, joint: str) -> list[str]:
    return text.split(joint) if joint else list(text)


def _run(pieces: int, start: float, size: float) -> slice:
    """From one piece to all of them, with the whole a little likelier than any other run."""
    length = min(1 + int(1.2 * size * pieces), pieces)
    first = int(start * (pieces - length + 1))
    return slice(first, first + length)
