"""Insert alerts into the text of a rule file, and leave every other character as it was."""

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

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
_BLOCK_HEADER = re.compile(r"([|>])[+-]?([1-9]?)[+-]?")


class _Edit(NamedTuple):
    start: int
    stop: int
    text: str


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
        text, edits = self.text, list[_Edit]()
        values = (x for each in documents(text, self.name) for x in group_values(each))
        for group, value in zip(self.groups, values, strict=True):
            for at, rule in enumerate(group.rules):
                if rule in after:
                    edits += _edits(text, value.fields("a group")["rules"], at, after[rule])
        for start, stop, added in sorted(edits, reverse=True):
            text = text[:start] + added.replace("\n", _line_end(self.text)) + text[stop:]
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
    texts = dict(rule.labels), dict(rule.annotations)
    return rule.name, rule.expr, rule.pending, rule.keep_firing, texts


def _line_end(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _edits(text: str, rules: Value, at: int, added: Sequence[Addition]) -> list[_Edit]:
    """What puts the alerts after the list's item `at`, and keeps that item's values."""
    item = rules.items("rules")[at].node
    if getattr(rules.node, "flow_style", False):
        indent = min(item.start_mark.column, 20) + 1
        lines = (x for y in added for x in (",", *_comment(y, 0), flow(_fields(y))))
        return [_Edit(item.end_mark.index, item.end_mark.index, f"\n{' ' * indent}".join(lines))]
    if not (dash := _DASH.search(text, 0, item.start_mark.index)):
        raise _no_place(added[0].anchor)
    indent, block = len(dash[1]), _last_block(item)
    # The blank lines after a block of text can be part of its value.
    end = max(_last_line_end(text, dash.start(), indent), block.end_mark.index if block else 0)
    lines = (
        x for each in added for x in (*_comment(each, indent), *item_lines(_fields(each), indent))
    )
    is_open = text[end - 1] != "\n"
    edits = [_Edit(end, end, "\n" * is_open + "".join(f"{line}\n" for line in lines))]
    if is_open and block and block.end_mark.index == end:
        edits.append(_without_last_newline(text, block))
    return edits


def _last_line_end(text: str, start: int, indent: int) -> int:
    """Where the last line ends that is not blank, of the item whose dash is so far indented."""
    end = start
    for line in _LINE.finditer(text, start):
        is_inside = line.start() == start or not line[0][: indent + 1].strip()
        if not (is_inside or line[0].lstrip().startswith("#")):
            break
        end = line.end() if is_inside and line[0].strip() else end
    return end


def _last_block(node: Node) -> ScalarNode | None:
    """The value that ends a mapping, if it is written as a ``|`` or ``>`` block."""
    while isinstance(node, MappingNode) and node.value:
        node = node.value[-1][1]
    return node if isinstance(node, ScalarNode) and node.style in ("|", ">") else None


def _without_last_newline(text: str, block: ScalarNode) -> _Edit:
    """A block that ended the file in mid-line must not take in the newline that now follows it."""
    header = _BLOCK_HEADER.search(text, block.start_mark.index)
    assert header
    return _Edit(*header.span(), header.expand(r"\1\2-"))


def _fields(added: Addition) -> Fields:
    labels: Fields = {"labels": added.labels} if added.labels else {}
    return {"alert": added.name, "expr": added.expr, **labels, "annotations": added.annotations}


def _comment(added: Addition, indent: int) -> list[str]:
    """A user's name can neither end the comment nor switch a check off in it."""
    text = escaped(added.guarantee).replace("#", r"\x23")
    text = text.replace("poisonbound:", r"poisonbound\x3a")  # It could begin a wrapped line.
    return wrapped(f"Added by `poisonbound rules harden`. {text}", " " * indent + "# ")
