"""Building a command, with its flags and help, from the options of a Python function."""

import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from functools import cache
from typing import Annotated, Any

from cyclopts import Group, Parameter

from poisonbound.cli.output import show_result
from poisonbound.cli.progress import showing_progress
from poisonbound.core.option_names import as_flags
from poisonbound.core.options import REQUIRED, Option, switch, with_options

JSON = "Print one JSON document."
Command = Callable[..., Any]


def command(function: Any, *, common: str = "", required: str = "") -> Callable[[Command], Command]:
    """Make a command that has its own options, and passes those of `function` as ``**options``.

    Its docstring is its help. `common` names the options that are listed first, and `required`
    one that only Python may leave out.
    """

    def decorate(body: Command) -> Command:
        run: Any = with_options(body)
        options = [each for each in (*function.options, *run.options) if each.metavar is not None]
        options = [replace(x, default=REQUIRED) if x.name == required else x for x in options]
        names = [each.name for each in options if each.positional]

        def call(*values: Any, **keywords: Any) -> Any:
            return run(**dict(zip(names, values, strict=False)), **keywords)

        call.__name__, call.__doc__ = function.__name__, body.__doc__
        parameters = _parameters(options, common.split())
        call.__annotations__ = {each.name: each.annotation for each in parameters}
        vars(call)["__signature__"] = inspect.Signature(parameters)
        return call

    return decorate


def plain_command(function: Any, text: str, **layout: str) -> Command:
    """A command that only prints the function's result. `text` is its help."""

    def body(*, json: bool = switch(JSON), **options: Any) -> None:
        takes_progress = any(each.name == "progress" for each in function.options)
        with working(shown=takes_progress) as progress:
            result = function(**options, **({"progress": progress} if takes_progress else {}))
        show_result(result, json=json)

    body.__doc__ = text
    return command(function, **layout)(body)


@contextmanager
def working(*, shown: bool = True) -> Iterator[Callable[[str], None]]:
    """Show the progress of the work, and keep what it prints out of the answer."""
    if not shown:
        yield lambda _: None
        return
    with redirect_stdout(sys.stderr), showing_progress() as progress:
        yield progress


def _parameters(options: list[Option], common: Sequence[str]) -> list[inspect.Parameter]:
    """The arguments, the common options in the order given, and then each group of the others."""
    by_name = {each.name: each for each in options}
    arguments = [replace(each, title="Input") for each in options if each.positional]
    first = [replace(by_name[name], title="Common options") for name in common]
    others = [each for each in options if not each.positional and each.name not in common]
    heading = cache(Group.create_ordered)
    untitled = "Other options" if common else "Options"
    return [_parameter(x, heading(x.title or untitled)) for x in (*arguments, *first, *others)]


def _parameter(option: Option, group: Group) -> inspect.Parameter:
    """Every value arrives as text, so that numbers are read exactly."""
    is_switch, is_pair = option.metavar == "", " " in str(option.metavar)
    has_default = option.default not in (None, (), REQUIRED) and not is_switch
    kind = bool if is_switch else tuple[str, str] if is_pair else str
    how = Parameter(
        name=option.metavar if option.positional else as_flags(f"‹{option.name}›"),
        help=as_flags(option.help.partition(" Python also ")[0])
        + " Repeatable." * option.repeatable
        + f" Default: {option.default}." * has_default,
        metavar=None if option.positional else option.metavar or None,
        group=group,
        show_default=False,
        consume_multiple=False,
        allow_leading_hyphen=option.default == "-" or _may_be_negative(option),
    )
    return inspect.Parameter(
        option.name,
        inspect.Parameter.POSITIONAL_ONLY if option.positional else inspect.Parameter.KEYWORD_ONLY,
        default=REQUIRED if option.default is REQUIRED else None,
        annotation=Annotated[tuple[str, ...] if option.repeatable else kind, how],
    )


def _may_be_negative(option: Option) -> bool:
    """A name or a path must not swallow the next flag if its own value is forgotten."""
    names = ("COL", "FILE", "MODEL", "NAME", "ADDRESS")
    return not (option.positional or str(option.metavar).startswith(names))
