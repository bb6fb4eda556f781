"""Workflow commands of GitHub Actions, which put a message on a line of a pull request."""

from poisonbound.report.rules.marks import Mark

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def annotation(mark: Mark) -> str:
    """One command, escaped as the runner reads it, so that no text can end it or add another.

    >>> annotation(Mark("cannot-fire", "error", "Odd", "a,b.yml", 5, "100% wrong"))
    '::error title=cannot-fire,file=a%2Cb.yml,line=5::100%25 wrong'
    """
    place = ""
    if path := mark.path:
        place = f",file={path.as_posix().translate(_IN_PROPERTY)},line={mark.line}"
    return f"::{mark.level} title={mark.kind}{place}::{mark.text.translate(_IN_MESSAGE)}"
