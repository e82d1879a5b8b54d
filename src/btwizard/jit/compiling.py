"""Letting compiled code call rules and the methods of named tuples.

numba's own `register_jitable` optimises each function, and makes machine code for it, at every level of the
calls. Rules nest ten deep, so here they are only lowered, and the caller at the top optimises them once.
"""

import gc
import inspect
from collections.abc import Callable
from functools import cache, wraps
from types import SimpleNamespace
from typing import Any, cast

import numba
from numba.core import compiler, types
from numba.core.codegen import JITCodeLibrary
from numba.core.cpu_options import FastMathOptions
from numba.core.datamodel import default_manager
from numba.core.datamodel.models import TupleModel
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, overload_method

from btwizard.jit.disk_cache import cache_compiled
from btwizard.jit.rule import NOT_INLINED, ONLY_FOR, REORDERED, RULES
from btwizard.plugins import is_built_in

# No reference counting, as nothing allocates; and dividing by zero gives inf, with no test for it.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
_RETURNED = {None: types.none, bool: types.boolean, int: types.int64, float: types.float64}
_WITH_METHODS: set[type] = set()


def compile_lazily(function: Callable[..., Any], *, cached: bool, nogil: bool = False) -> Any:
    """It is compiled for the types that it is called with."""
    compiled = numba.njit(nogil=nogil, **_OPTIONS)(function)
    return cache_compiled(compiled) if cached else compiled


def compile_for(signature: Any, function: Callable[..., Any], *, cached: bool) -> Callable[..., Any]:
    compiled = compile_lazily(function, cached=cached, nogil=True)
    # Compiling makes millions of objects that live to its end, and the collector would keep going over them.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        compiled.compile(signature)
    finally:
        if was_collecting:
            gc.enable()
    compiled.disable_compile()
    return cast(Callable[..., Any], compiled)


def register_rules() -> None:
    """Every rule that has been imported so far, a plug-in's too."""
    for function in RULES:
        register(function)


@cache
def register(function: Any) -> None:
    """A `singledispatch` function is resolved by its first argument's class, as it is compiled."""

    def lowered(arguments: tuple[Any, ...]) -> Any:
        chosen = function.dispatch(arguments[0].instance_class) if hasattr(function, "dispatch") else function
        return _lower(chosen, tuple(map(types.unliteral, arguments)))

    class Typing(AbstractTemplate):
        key = function

        def generic(self, arguments: tuple[Any, ...], keywords: Any) -> Any:
            if _is_unreachable(function, arguments):
                return _RETURNED[function.__annotations__["return"]](*map(types.unliteral, arguments))
            return None if keywords else lowered(arguments).signature

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if _is_unreachable(function, signature.args):
            return context.get_constant_null(signature.return_type)
        callee = lowered(signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, callee.signature, arguments)

    infer_global(function, types.Function(Typing))
    lower_builtin(function, types.VarArg(types.Any))(call)


def _is_unreachable(function: Any, arguments: tuple[Any, ...]) -> bool:
    """The type of a machine or a book holds that of the state, which says what there is room for."""
    if function not in ONLY_FOR:
        return False
    state = arguments[0]
    for name in ("work", "spares"):
        state = state.types[state.fields.index(name)]
    symbols, orders = (state.dtype.typeof(name).nitems for name in ("positions", "orders"))
    return bool(symbols == 1 if ONLY_FOR[function] == "basket" else orders == symbols)


def register_methods(owner: type) -> None:
    """numba knows a named tuple's fields, but not its methods. No tuple may have a field of their names."""
    _WITH_METHODS.add(owner)
    for name, method in vars(owner).items():
        if inspect.isfunction(method) and not name.startswith("_"):
            _register_method(owner, method)


def _register_method(owner: type, method: Callable[..., Any]) -> None:
    @wraps(method)
    def choose(self: Any, *arguments: Any) -> Any:
        return method if self.instance_class is owner else None

    options = {**_OPTIONS, "forceinline": True, "no_cfunc_wrapper": True}
    overload_method(types.BaseNamedTuple, method.__name__, strict=False, jit_options=options)(choose)


class _PassedWhole(TupleModel):
    """numba would return copies of the records in a tuple, and changes to them would be lost.

    It would also pass each of the hundreds of fields as an argument, which makes compiling slow.
    """

    def get_return_type(self) -> Any:
        return self.get_value_type()

    def as_return(self, builder: Any, value: Any) -> Any:
        return value

    get_argument_type = get_return_type
    from_return = as_argument = from_argument = as_return


def _tuple_model(manager: Any, kind: Any) -> Any:
    return (_PassedWhole if kind.instance_class in _WITH_METHODS else TupleModel)(manager, kind)


default_manager.register(types.NamedTuple, _tuple_model)


class _LinkedOnly(JITCodeLibrary):
    is_inlined = True

    def _optimize_functions(self, module: Any) -> None:
        """numba would also set up its passes for each function that is only declared."""
        module.data_layout = self._codegen._data_layout
        defined = [function for function in module.functions if not function.is_declaration]
        super()._optimize_functions(SimpleNamespace(functions=defined))

    def _optimize_final_module(self) -> None:
        if not self.is_inlined:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        self._finalized = True


@cache
def _lower(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    name, flags, context = function.__name__, compiler.Flags(), cpu_target.target_context
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt, flags.forceinline = False, function not in NOT_INLINED
    # In a user's rule, dividing by zero must fail as it does in Python.
    flags.error_model = "numpy" if is_built_in(function) else "python"
    flags.fastmath = FastMathOptions({"reassoc", "nnan", "nsz"} if function in REORDERED else False)
    library = _LinkedOnly(context.codegen(), name)
    library.is_inlined = flags.forceinline
    return compiler.compile_extra(
        cpu_target.typing_context, context, function, arguments, None, flags, {}, library
    )
