"""YAML as nodes that know their line. No value is ever constructed, so a file can run no code."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from poisonbound.core.errors import InputError
from poisonbound.features.quoting import quoted

MAX_DEPTH = 32
MAX_EXPANDED = 2 * 10**7
"""The characters in a file once its aliases are written out."""
_NODE_SIZE = 10


@dataclass(frozen=True)
class Value:
    """One node of a file. Each method refuses a node of the wrong kind, naming file and line."""

    node: Node
    file: str

    @property
    def line(self) -> int:
        """The node's first line, from 1."""
        return int(self.node.start_mark.line) + 1

    @property
    def is_null(self) -> bool:
        """Whether the value was left out."""
        return isinstance(self.node, ScalarNode) and str(self.node.tag).endswith(":null")

    def error(self, message: str) -> InputError:
        """A refusal of this node."""
        return InputError(f"{self.file}:{self.line}: {message}")

    def text(self, what: str) -> str:
        """A scalar as it is written."""
        if not isinstance(self.node, ScalarNode):
            raise self.error(f"{what} must be text; put it in quotes")
        return "" if self.is_null else str(self.node.value)

    def items(self, what: str) -> list["Value"]:
        """The items of a list."""
        if not (self.is_null or isinstance(self.node, SequenceNode)):
            raise self.error(f"{what} must be a list")
        return [] if self.is_null else [Value(item, self.file) for item in self.node.value]

    def fields(self, what: str, known: Collection[str] | None = None) -> dict[str, "Value"]:
        """The fields of a mapping, with those that ``<<`` merges in."""
        if not (self.is_null or isinstance(self.node, MappingNode)):
            raise self.error(f"{what} must be a mapping of names to values")
        merged, own = dict[str, Value](), dict[str, Value]()
        for pair in () if self.is_null else self.node.value:
            key, value = (Value(node, self.file) for node in pair)
            name = key.text("a field's name")
            if name == "<<":
                many = isinstance(value.node, SequenceNode)
                for other in value.items(what) if many else [value]:
                    merged = other.fields(what, known) | merged
            elif name in own:
                raise key.error(f"{what} has the field {quoted(name)} twice; remove one")
            elif known is not None and name not in known:
                raise key.error(f"{what} has no field {quoted(name)}; it takes {', '.join(known)}")
            else:
                own[name] = value
        return merged | own


def documents(text: str, file: str) -> list[Value]:
    """The documents of a file, once they are known to be within the limits."""
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_DEPTH
    yaml.composer.warn_double_anchors = False
    try:
        found = [Value(node, file) for node in yaml.compose_all(text)]
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        cause = _TOO_DEEP if isinstance(error, MaxDepthExceededError) else _broken(error)
        raise InputError(f"{file}:{mark.line + 1}: {cause}") from None
    except (YAMLError, AssertionError, ValueError, OverflowError) as error:
        line = text.count("\n", 0, getattr(error, "position", 0)) + 1
        raise InputError(f"{file}:{line}: broken YAML: {str(error).splitlines()[0]}") from None
    size, measured = 0, dict[int, tuple[int, int]]()
    for document in found:
        size += _measure(document, 1, measured)[0]
        if size > MAX_EXPANDED:
            raise document.error(
                f"its aliases expand past the limit of {MAX_EXPANDED:,} characters"
            )
    return found


_TOO_DEEP = f"the YAML is nested past the limit of {MAX_DEPTH} levels"


def _broken(error: MarkedYAMLError) -> str:
    context = error.context and error.context_mark
    begun = f" ({error.context} from line {error.context_mark.line + 1})" if context else ""
    return f"broken YAML: {error.problem}{begun}"


def _measure(value: Value, depth: int, measured: dict[int, tuple[int, int]]) -> tuple[int, int]:
    """The size and height of a node with its aliases written out. Each node is visited once."""
    node = value.node
    if depth + measured.get(id(node), (0, 0))[1] > MAX_DEPTH:
        raise value.error(_TOO_DEEP)
    if isinstance(node, ScalarNode):
        return _NODE_SIZE + len(node.value), 0
    if id(node) not in measured:
        inner = node.value if isinstance(node, SequenceNode) else chain(*node.value)
        parts = [_measure(Value(each, value.file), depth + 1, measured) for each in inner]
        height = max((height for _, height in parts), default=0)
        measured[id(node)] = _NODE_SIZE + sum(size for size, _ in parts), height + 1
    return measured[id(node)]
