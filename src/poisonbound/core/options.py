"""Declaring an option once, for both a Python keyword and a flag of the command line.

An option is a function's parameter, or a field of an `OptionGroup`, whose default is `option(…)`.
`with_options` builds the function's signature and docstring from them, and ``cli.command`` the
flags and their help.
"""

import csv
import inspect
import os
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import Field, dataclass, field, fields, replace
from difflib import get_close_matches
from functools import wraps
from inspect import Parameter
from pathlib import Path
from typing import Any, ClassVar, Self, TypeAlias, TypeVar

from poisonbound.core.errors import InputError
from poisonbound.core.option_names import as_keywords

Result = TypeVar("Result")
Reader: TypeAlias = Callable[[Any, str], Any]
"""It checks a value, given the option's name for its messages, and returns what the code uses."""

REQUIRED: Any = Parameter.empty
_AFTER_PARAMETERS = re.compile(r"^(?=>>> |\w+\n-{3})|\Z", re.MULTILINE)


def wrong_type(value: object, name: str, wanted: str) -> InputError:
    """The refusal of an argument of the wrong type."""
    given = "None" if value is None else f"a value of type {type(value).__name__}"
    return InputError(f"{name} must be {wanted}, not {given}")


def as_given(value: Any, _: str) -> Any:
    """Leave a value to be checked where it is used."""
    return value


def as_text(value: Any, name: str) -> str:
    """Refuse all but text."""
    if not isinstance(value, str):
        raise wrong_type(value, name, "text")
    return value


def as_path(value: Any, name: str) -> Path:
    """Read a file's name."""
    if not isinstance(value, str | os.PathLike):
        raise wrong_type(value, name, "the path of a file")
    return Path(value)


def as_values(value: Any, name: str) -> list[str]:
    """Several values, or the text ``A,B,…``. One that holds a comma is quoted, as in a CSV file.

    >>> as_values('-1, "a,b"', "‹target›"), as_values([0, 18], "‹bins›")
    (['-1', 'a,b'], ['0', '18'])
    """
    if not isinstance(value, Iterable):
        raise wrong_type(value, name, "a list of values")
    try:
        values = (
            next(csv.reader([value], skipinitialspace=True), [])
            if isinstance(value, str)
            else value
        )
    except csv.Error as error:
        raise InputError(f"{name} cannot be split: {error}") from None
    return [str(each) for each in values]


def _as_switch(value: Any, name: str) -> bool:
    if isinstance(value, str) or str(value) not in ("True", "False", "1", "0"):
        raise wrong_type(value, name, "True or False")
    return bool(value)


def _as_callback(value: Any, name: str) -> Any:
    if not callable(value):
        raise wrong_type(value, name, "a function")
    return value


@dataclass(frozen=True)
class Option:
    """What `option` declares. Its `name` and `annotation` come from where it is declared."""

    metavar: str | None
    help: str
    default: Any = None
    read: Reader = as_text
    repeatable: bool = False
    name: str = ""
    annotation: Any = Any
    title: str = ""
    positional: bool = False

    def value(self, given: Any) -> Any:
        """The checked value. None stands for the default."""
        if given is None and self.default is not REQUIRED:
            given = self.default
            if given is None:
                return None
        name = f"the {self.name}" if self.positional else f"‹{self.name}›"
        if not self.repeatable:
            return self.read(given, name)
        several = isinstance(given, Iterable) and not isinstance(given, str)
        return tuple(self.read(each, name) for each in (given if several else [given]))


def option(
    metavar: str | None,
    text: str,
    read: Reader = as_text,
    *,
    default: Any = None,
    repeatable: bool = False,
    keyword: str = "",
) -> Any:
    """Declare an option. With no `metavar`, only Python has it. `keyword` renames a field.

    The command's help leaves out the end of the `text`, from the words "Python also".
    """
    default = () if repeatable and default is None else default
    declared = Option(metavar, text, default, read, repeatable, keyword)
    return field(default=default, metadata={"option": declared})


def switch(text: str) -> Any:
    """Declare an option that is on or off."""
    return option("", text, _as_switch, default=False)


def callback(text: str) -> Any:
    """Declare a function that the caller may give."""
    return option(None, text, _as_callback)


class OptionGroup:
    """A frozen dataclass of options that belong together. `title` heads them in the help."""

    title: ClassVar[str]

    @classmethod
    def declared(cls) -> dict[str, Option]:
        """Each option, by the name of its field."""
        own: Iterable[Field[Any]] = fields(cls)  # type: ignore[arg-type]
        return {
            each.name: replace(x, name=x.name or each.name, annotation=each.type, title=cls.title)
            for each in own
            if (x := each.metadata.get("option"))
        }

    @classmethod
    def checked(cls, *values: Any, **named: Any) -> Self:
        """Build the group from a user's values."""
        options = cls.declared()
        named |= zip(options, values, strict=False)
        return cls(**{x: options[x].value(y) if x in options else y for x, y in named.items()})


@dataclass(frozen=True)
class _Taken:
    """Some options of a group, and fixed values for its other fields."""

    group: type[OptionGroup]
    options: dict[str, Option]
    fixed: dict[str, Any]

    def value(self, given: Mapping[str, Any]) -> OptionGroup:
        values = {key: each.value(given.get(each.name)) for key, each in self.options.items()}
        return self.group(**self.fixed | values)


def options_of(group: type[OptionGroup], *only: str, without: str = "", **defaults: Any) -> Any:
    """As a parameter's default: the function takes this group's options, and gets the group."""
    options = {
        key: replace(each, default=defaults.get(key, each.default))
        for key, each in group.declared().items()
        if key != without and (key in only or not only)
    }
    return _Taken(group, options, defaults)


def with_options(function: Callable[..., Result]) -> Callable[..., Result]:
    """Give a function one keyword for each of its options, and check the values before it runs.

    A function with ``**keywords`` gets any others there, unchecked.

    >>> from poisonbound.core.numbers import whole
    >>> @with_options
    ... def double(*, rounds: int = option("N", "How many.", whole, default=1)) -> int:
    ...     return 2 * rounds
    >>> double(rounds="1e3")
    2000
    >>> double(round=2)
    Traceback (most recent call last):
    TypeError: double() has no keyword 'round'; did you mean 'rounds'?
    """
    written = inspect.signature(function)
    parts = {name: _declared(each) for name, each in written.parameters.items()}
    shown = [x for name, part in parts.items() for x in _shown(written.parameters[name], part)]
    signature = written.replace(parameters=shown)
    is_open = any(each.kind is Parameter.VAR_KEYWORD for each in shown)

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Result:
        if not is_open:
            _refuse_unknown(function, keywords, signature)
        given, values = signature.bind(*arguments, **keywords).arguments, {}
        for name, part in parts.items():
            if part is not None:
                value: Any = given if isinstance(part, _Taken) else given.get(name)
                values[name] = part.value(value)
            elif written.parameters[name].kind is Parameter.VAR_KEYWORD:
                values |= given.get(name, {})
            elif name in given:
                values[name] = given[name]
        return function(**values)

    options = [x for part in parts.values() for x in _options_in(part)]
    call.__doc__ = _documented(inspect.getdoc(function) or "", options)
    call.__annotations__ = {each.name: each.annotation for each in shown}
    vars(call).update(__signature__=signature, options=options)
    return call


def _declared(parameter: Parameter) -> Option | _Taken | None:
    default = parameter.default
    if isinstance(default, Field):
        positional = parameter.kind is not Parameter.KEYWORD_ONLY
        found: Option = default.metadata["option"]
        name, annotation = parameter.name, parameter.annotation
        return replace(found, name=name, annotation=annotation, positional=positional)
    return default if isinstance(default, _Taken) else None


def _options_in(part: Option | _Taken | None) -> list[Option]:
    if part is None:
        return []
    return list(part.options.values()) if isinstance(part, _Taken) else [part]


def _shown(parameter: Parameter, part: Option | _Taken | None) -> list[Parameter]:
    return [
        Parameter(each.name, parameter.kind, default=each.default, annotation=each.annotation)
        for each in _options_in(part)
    ] or [parameter]


def _refuse_unknown(function: Any, keywords: Iterable[str], signature: inspect.Signature) -> None:
    for keyword in keywords:
        if keyword not in signature.parameters:
            close = get_close_matches(keyword, signature.parameters, n=1)
            name = function.__qualname__.removesuffix(".__init__")
            hint = f"; did you mean {close[0]!r}?" if close else ""
            raise TypeError(f"{name}() has no keyword {keyword!r}{hint}")


def _documented(text: str, options: list[Option]) -> str:
    """The docstring, with NumPy's Parameters section before its examples or other sections."""
    lines = ["Parameters", "----------"]
    for each in options:
        words = as_keywords(each.help) + " One or several." * each.repeatable
        lines += [each.name, *(f"    {line}" for line in textwrap.wrap(words, 92))]
    head, tail = _AFTER_PARAMETERS.split(text, maxsplit=1)
    examples = "Examples\n--------\n" * tail.startswith(">>>")
    return "\n\n".join([head.rstrip(), "\n".join(lines), examples + tail]).rstrip()
