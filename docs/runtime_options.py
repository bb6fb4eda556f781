"""A Griffe extension: the reference shows the keywords and names that exist only at run time."""

import inspect
from pkgutil import resolve_name
from typing import Any

import griffe


class RuntimeOptions(griffe.Extension):
    """Documents what `with_options` and `lazy_loader` build."""

    def on_function(self, *, func: griffe.Function, **_: Any) -> None:
        if not any(str(each.value) == "with_options" for each in func.decorators):
            return
        built = resolve_name(func.path)
        func.docstring.value = built.__doc__
        func.parameters = griffe.Parameters(
            *(
                griffe.Parameter(
                    each.name,
                    kind=griffe.ParameterKind[each.kind.name.lower()],
                    default=None if each.default is each.empty else repr(each.default),
                )
                for each in inspect.signature(built).parameters.values()
            )
        )

    def on_module(self, *, mod: griffe.Module, **_: Any) -> None:
        if mod.path == "poisonbound.blind":
            mod.exports = list(resolve_name(mod.path).__all__)
