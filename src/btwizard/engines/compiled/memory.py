"""Three things with NumPy records that numba has no fast or safe way to do."""

from collections.abc import Callable
from typing import Any

from numba import extending
from numba.core import cgutils, types

# Callers leave out an intrinsic's first argument, which numba's own annotations don't say.
intrinsic: Callable[[Any], Any] = extending.intrinsic


@intrinsic
def local_record(_: Any, kind: Any) -> Any:
    """A zeroed record on the stack, whose fields the compiler can keep in registers."""

    def allocate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        record = cgutils.alloca_once(builder, context.get_data_type(kind.dtype))
        record.align = 8
        cgutils.memset(builder, record, cgutils.intp_t(kind.dtype.size), 0)
        return record

    return kind.dtype(kind), allocate


@intrinsic
def copy_record(_: Any, target: Any, source: Any) -> Any:
    """`array[index] = record` would go byte by byte."""

    def copy(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cgutils.raw_memcpy(builder, arguments[0], arguments[1], cgutils.intp_t(source.size), 1, align=8)
        return context.get_dummy_value()

    return types.void(target, source), copy


@intrinsic
def as_record(_: Any, row: Any, kind: Any) -> Any:
    """`row.view(kind)[0]`. numba names its own `view` by a counter, so two cached copies can be mixed up."""

    def cast(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first_byte = context.make_array(row)(context, builder, arguments[0]).data
        return builder.bitcast(first_byte, context.get_value_type(kind.dtype))

    return kind.dtype(row, kind), cast
