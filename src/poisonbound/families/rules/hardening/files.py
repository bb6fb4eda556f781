"""The text to add alerts to: the user's files, or one written out for rules that have none."""

from pathlib import Path

from poisonbound.families.rules.hardening.editing import RuleFile
from poisonbound.families.rules.hardening.yaml_text import item_lines
from poisonbound.families.rules.reading.rule_text import RuleText
from poisonbound.families.rules.reading.sources import TYPED_ALERT, Sources, rule_files
from poisonbound.files.file_errors import naming

UNNAMED = "rules.yml"
"""The name of rules that come from no file."""
_BYTE_ORDER_MARK = "\ufeff"


def files_in(rules: Sources, interval: int) -> list[RuleFile]:
    """Each of the sources once, exactly as it is written. They must be known to be valid."""
    found, seen = list[RuleFile](), set[Path]()
    for source in rules if isinstance(rules, list | tuple) else [rules]:
        if isinstance(source, RuleText):
            found.append(_file(source.text, source.name, interval))
        for path in rule_files(source):
            if path.resolve() not in seen:
                seen.add(path.resolve())
                with naming(path):
                    text = path.read_bytes().decode()
                found.append(_file(text, str(path), interval))
    return found


def typed_file(expr: str, for_: str | None) -> RuleText:
    """A rule file for an alert that was given as an expression."""
    rule = {"alert": TYPED_ALERT, "expr": expr, **({"for": str(for_)} if for_ else {})}
    lines = ["groups:", "  - name: alerts", "    rules:", *item_lines(rule, 6)]
    return RuleText("".join(f"{line}\n" for line in lines), UNNAMED)


def _file(text: str, name: str, interval: int) -> RuleFile:
    bare = text.removeprefix(_BYTE_ORDER_MARK)
    return RuleFile.of(RuleText(bare, name), interval, text[: len(text) - len(bare)])
