"""Insert alerts into the text of a rule file, and leave every other character as it was."""

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from poisonbound.core.errors import InputError
from poisonbound.families.rules.groups import Group, Rule
from poisonbound.families.rules.hardening.additions import Addition
from poisonbound.families.rules.hardening.yaml_text import (
    Fields,
    escaped,
    flow,
    item_lines,
    wrapped,
)
from poisonbound.families.rules.reading.rule_text import RuleText, group_values, groups_in
from poisonbound.families.rules.reading.yaml_nodes import Value, documents

_DASH = re.compile(r"^( *)-(?:\s+#[^\n]*)*\s+\Z", re.MULTILINE)
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass(frozen=True, eq=False)
class RuleFile:
    """The text of a file with its own line ends, and the groups that were read from it."""

    name: str
    text: str
    groups: tuple[Group, ...]
    byte_order_mark: str = ""

    @staticmethod
    def of(source: RuleText, interval: int, byte_order_mark: str = "") -> "RuleFile":
        """`interval` serves the groups that state none."""
        return RuleFile(
            source.name, source.text, tuple(groups_in(source, interval)), byte_order_mark
        )

    @property
    def whole_text(self) -> str:
        """What is written."""
        return self.byte_order_mark + self.text

    def with_alerts(self, additions: Sequence[Addition]) -> "RuleFile":
        """The file with those additions whose anchor it holds. The new text is read back."""
        if not (after := self._by_anchor(additions)):
            return self
        text, places = self.text, []
        values = (x for each in documents(text, self.name) for x in group_values(each))
        for group, value in zip(self.groups, values, strict=True):
            for at, rule in enumerate(group.rules):
                if rule in after:
                    places.append(
                        _insertion(text, value.fields("a group")["rules"], at, after[rule])
                    )
        for place, added in sorted(places, reverse=True):
            text = text[:place] + added.replace("\n", _line_end(self.text)) + text[place:]
        return self._checked(text, after)

    def diff(self, new: "RuleFile") -> list[str]:
        """The lines of a unified diff to the new file."""
        before, after = ([x.rstrip("\r\n") for x in _LINE.findall(y.text)] for y in (self, new))
        return list(difflib.unified_diff(before, after, self.name, new.name, lineterm="", n=2))

    def _by_anchor(self, additions: Sequence[Addition]) -> dict[Rule, list[Addition]]:
        own = {rule for group in self.groups for rule in group.rules}
        anchors = own.intersection(each.anchor for each in additions)
        return {rule: [each for each in additions if each.anchor is rule] for rule in anchors}

    def _checked(self, text: str, after: Mapping[Rule, list[Addition]]) -> "RuleFile":
        expected = [
            [x for rule in group.rules for x in (rule, *(_rule(y) for y in after.get(rule, ())))]
            for group in self.groups
        ]
        try:
            new = RuleFile.of(
                RuleText(text, self.name), self.groups[0].default_step, self.byte_order_mark
            )
            found = [list(map(_meaning, group.rules)) for group in new.groups]
        except InputError:
            found = []
        if found != [list(map(_meaning, rules)) for rules in expected]:
            raise _no_place(next(iter(after)))
        return new


def _no_place(anchor: Rule) -> InputError:
    return InputError(
        f"{anchor.place}: no alert can be added after this one without changing other rules. "
        "Write it out as a list item of its own, not shared through a YAML alias"
    )


def _rule(added: Addition) -> Rule:
    return Rule(added.name, added.expr, True, labels=added.labels, annotations=added.annotations)


def _meaning(rule: Rule) -> object:
    """A block of text at the very end of a file gains a line end."""
    texts = [{k: v.rstrip("\n") for k, v in x.items()} for x in (rule.labels, rule.annotations)]
    return rule.name, rule.expr.rstrip("\n"), rule.pending, rule.keep_firing, texts


def _line_end(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _insertion(text: str, rules: Value, at: int, added: Sequence[Addition]) -> tuple[int, str]:
    """Where the list's item `at` ends, and the text that goes there."""
    item = rules.items("rules")[at].node
    if getattr(rules.node, "flow_style", False):
        indent = min(item.start_mark.column, 20) + 1
        lines = (x for y in added for x in (",", *_comment(y, 0), flow(_fields(y))))
        return item.end_mark.index, f"\n{' ' * indent}".join(lines)
    if not (dash := _DASH.search(text, 0, item.start_mark.index)):
        raise _no_place(added[0].anchor)
    indent, end = len(dash[1]), dash.start()
    for line in _LINE.finditer(text, dash.start()):
        is_inside = line.start() == dash.start() or not line[0][: indent + 1].strip()
        if not (is_inside or line[0].lstrip().startswith("#")):
            break
        end = line.end() if is_inside and line[0].strip() else end
    lines = (
        x for each in added for x in (*_comment(each, indent), *item_lines(_fields(each), indent))
    )
    return end, "\n" * (text[end - 1] != "\n") + "".join(f"{line}\n" for line in lines)


def _fields(added: Addition) -> Fields:
    labels: Fields = {"labels": added.labels} if added.labels else {}
    return {"alert": added.name, "expr": added.expr, **labels, "annotations": added.annotations}


def _comment(added: Addition, indent: int) -> list[str]:
    """A user's name can neither end the comment nor switch a check off in it."""
    text = escaped(added.guarantee).replace("#", r"\x23")
    text = text.replace("poisonbound:", r"poisonbound\x3a")  # It could begin a wrapped line.
    return wrapped(f"Added by `poisonbound rules harden`. {text}", " " * indent + "# ")
