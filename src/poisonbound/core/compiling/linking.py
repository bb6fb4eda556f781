"""Optimise each entry point once, together with the functions that it calls.

Left alone, numba optimises every function and turns it into machine code, and then does both
again in each caller above it. That took most of the first run. Here an inner function stays as
tidied LLVM code until an entry point links it in. This extends classes that numba does not
promise to keep, which is why pyproject.toml limits numba's version.
"""

import functools
import gc
import inspect
import operator
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.core import (
    codegen,
    compiler,
    compiler_machinery,
    ir_utils,
    typed_passes,
    types,
    untyped_passes,
)
from numba.core.registry import cpu_target
from numba.core.typing import templates


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """LLVM code that is optimised as a whole, and not function by function as well."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self.codegen._data_layout

    def pass_builder(self) -> Any:
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        tuning.loop_vectorization, tuning.slp_vectorization = True, False
        tuning.loop_unrolling = False  # Vectorised loops gain nothing from it.
        return llvm.create_pass_builder(self.codegen._tm, tuning)


class _InnerLibrary(_Library):
    def _optimize_final_module(self) -> None:
        passes = llvm.create_new_module_pass_manager()
        passes.add_always_inliner_pass()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.add_global_dead_code_eliminate_pass()
        passes.run(self._final_module, self.pass_builder())

    def _finalize_final_module(self) -> None:
        """Make no machine code."""
        self._finalized = True


class _EntryLibrary(_Library):
    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                # LLVM may then drop the parts of a tuple that the function never reads.
                function.linkage = llvm.Linkage.internal
        builder = self.pass_builder()
        builder.getModulePassManager().run(self._final_module, builder)


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _MultiplySquares(compiler_machinery.FunctionPass):  # type: ignore[misc]
    """Write ``x ** 2`` as ``x * x``. numba makes a loop of it, which only unrolling removes."""

    _name = "poisonbound_multiply_squares"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for power in block.find_exprs("binop"):
                if power.fn is operator.pow:
                    exponent = ir_utils.guard(ir_utils.find_const, state.func_ir, power.rhs)
                    if isinstance(exponent, int) and exponent == 2:
                        power.fn, power.rhs = operator.mul, power.lhs
        return True


_NEEDLESS_PASSES = untyped_passes.InlineClosureLikes, typed_passes.NopythonRewrites
"""Slow passes for closures and array expressions, which code that allocates nothing has none of."""


class _Compiler(compiler.Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        [pipeline] = super().define_pipelines()
        pipeline.add_pass_after(_MultiplySquares, untyped_passes.ReconstructSSA)
        pipeline.passes = [each for each in pipeline.passes if each[0] not in _NEEDLESS_PASSES]
        pipeline.finalize()
        return [pipeline]


class EntryCompiler(_Compiler):
    """The `pipeline_class` of a function that Python calls."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _EntryLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        was_collecting = gc.isenabled()
        gc.disable()  # The compiler makes millions of objects, and keeps most until it is done.
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class _Flags(compiler.Flags):  # type: ignore[misc]
    """numba hashes and compares the flags whenever it types an operator, so keep that short."""

    def values(self) -> Any:
        return self._values


def register_inner(function: Callable[..., Any], options: dict[str, Any], attribute: str) -> None:
    """Let compiled code call `function`, which is given this LLVM function attribute."""
    parameters = inspect.signature(function)

    @functools.cache
    def build(arguments: tuple[Any, ...]) -> Any:
        return _compile_inner(function, arguments, options, attribute)

    class Typing(templates.AbstractTemplate):  # type: ignore[misc]
        key = staticmethod(function)

        def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            given = parameters.bind(*arguments, **keywords).arguments
            kinds = (
                types.unliteral(given[name]) if name in given else numba.typeof(parameter.default)
                for name, parameter in parameters.parameters.items()
            )
            return build(tuple(kinds)).signature.replace(pysig=parameters)

    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        built = build(signature.args)
        context.add_linking_libs([built.library])
        return context.call_internal(builder, built.fndesc, signature, values)

    templates.infer_global(function, types.Function(Typing))
    numba.extending.lower_builtin(function, types.VarArg(types.Any))(call)


def _compile_inner(
    function: Callable[..., Any], kinds: tuple[Any, ...], options: dict[str, Any], attribute: str
) -> Any:
    flags = cpu_target.options.parse_as_flags(_Flags(), {**options, "nopython": True})
    flags.no_compile = flags.no_cpython_wrapper = True
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = _InnerLibrary(target.codegen(), function.__qualname__)
    built = compiler.compile_extra(
        typing, target, function, kinds, None, flags, {}, library, _Compiler
    )
    library.get_function(built.fndesc.mangled_name).add_function_attribute(attribute)
    return built
