"""Where rules come from: files, folders, text in memory, or one expression."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from poisonbound.core.errors import InputError
from poisonbound.core.options import wrong_type
from poisonbound.families.rules.groups import DEFAULT_INTERVAL, Group, Rule
from poisonbound.families.rules.reading.rule_text import (
    MAX_CHARACTERS,
    RuleText,
    groups_in,
    milliseconds,
)
from poisonbound.files.file_errors import naming

Source: TypeAlias = str | PathLike[str] | RuleText
Sources: TypeAlias = Source | list[Source] | tuple[Source, ...]

SUFFIXES = (".yml", ".yaml", ".rules")
TYPED_ALERT = "Alert"
"""The name of a rule that is given as an expression."""


def read_groups(
    rules: Sources = (),
    expr: str | None = None,
    for_: str | None = None,
    interval: int = DEFAULT_INTERVAL,
) -> tuple[Group, ...]:
    """The groups of all the sources, in order. `interval` serves those that state none."""
    sources = _listed(rules)
    if bool(sources) == (expr is not None):
        raise InputError("give rule files or ‹expr›" + (", not both" if sources else ""))
    if expr is not None:
        pending = 0 if for_ is None else milliseconds(str(for_), "‹for_›")
        rule = Rule(TYPED_ALERT, expr, True, pending, file="‹expr›")
        return (Group("", (rule,), interval, default_step=interval),)
    if for_ is not None:
        raise InputError("‹for_› goes with ‹expr›; a rule file states its own")
    seen: set[Path] = set()
    return tuple(group for source in sources for group in _groups(source, interval, seen))


def rule_files(rules: Sources) -> list[Path]:
    """The files that `read_groups` opens."""
    paths = [Path(source) for source in _listed(rules) if not isinstance(source, RuleText)]
    return [file for path in paths for file in _files(path)]


def _listed(rules: Sources) -> list[Source]:
    sources = list(rules) if isinstance(rules, list | tuple) else [rules]
    for source in sources:
        if not isinstance(source, str | PathLike | RuleText):
            raise wrong_type(source, "the rules", "a path or a RuleText")
    return sources


def _groups(source: Source, interval: int, seen: set[Path]) -> list[Group]:
    if isinstance(source, RuleText):
        name, texts = source.name, [source]
    else:
        files = {file.resolve(): file for file in _files(Path(source))}
        name, texts = str(source), [_read(file) for key, file in files.items() if key not in seen]
        seen.update(files)
        if files and not texts:
            return []
    groups = [group for text in texts for group in groups_in(text, interval)]
    if not groups and not any("groups:" in text.text for text in texts):
        raise InputError(
            f"{name} holds no rules; give a file with a list of groups, a PrometheusRule "
            f"manifest, or a folder of such files that end in {', '.join(SUFFIXES)}"
        )
    return groups


def _files(path: Path) -> Iterator[Path]:
    """Hidden folders are left out: a mounted ConfigMap keeps second copies in them."""
    with naming(path):
        if not path.is_dir():
            yield path
            return
        for file in sorted(path.rglob("*")):
            is_hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
            if file.suffix in SUFFIXES and not is_hidden and file.is_file():
                yield file


def _read(path: Path) -> RuleText:
    with naming(path), path.open(encoding="utf-8-sig") as file:
        try:
            return RuleText(file.read(MAX_CHARACTERS + 1), str(path))
        except UnicodeDecodeError:
            raise InputError("it is not UTF-8 text, as a rule file must be") from None
