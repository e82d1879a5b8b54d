"""What is done with NumPy records that numba has no fast or safe way to do."""

from collections.abc import Callable
from typing import Any

from numba import extending
from numba.core import cgutils, types

# Callers leave out an intrinsic's first argument, which numba's own annotations don't say.
intrinsic: Callable[[Any], Any] = extending.intrinsic


def _copy(context: Any, builder: Any, kind: Any, target: Any, source: Any) -> None:
    if isinstance(kind, types.Record):
        rows, size = cgutils.intp_t(1), kind.size
    else:
        array = context.make_array(kind)(context, builder, source)
        source, rows, size = array.data, array.nitems, array.itemsize
    cgutils.raw_memcpy(builder, target, source, rows, size, align=8)


@intrinsic
def local_copy(_: Any, source: Any) -> Any:
    """A copy on the stack of a record, or of an array inside one. Its fields can then live in registers.

    It is gone when the calling function returns.
    """
    is_record = isinstance(source, types.Record)

    def allocate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        row, rows = (source, 1) if is_record else (source.dtype, source.nitems)
        memory = cgutils.alloca_once(builder, context.get_data_type(row), rows)
        memory.align = 8
        _copy(context, builder, source, memory, arguments[0])
        if is_record:
            return memory
        array = context.make_array(source)(context, builder, arguments[0])
        array.data = memory
        return array._getvalue()

    return (source if is_record else types.Buffer(source.dtype, 1, "C"))(source), allocate


@intrinsic
def copy_into(_: Any, target: Any, source: Any) -> Any:
    """For two records or two arrays. `array[index] = record` would go byte by byte."""

    def copy(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = arguments[0]
        if isinstance(target, types.Buffer):
            start = context.make_array(target)(context, builder, start).data
        _copy(context, builder, source, start, arguments[1])
        return context.get_dummy_value()

    return types.void(target, source), copy


@intrinsic
def as_record(_: Any, row: Any, kind: Any) -> Any:
    """`row.view(kind)[0]`. numba names its own `view` by a counter, so two cached copies can be mixed up."""

    def cast(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first_byte = context.make_array(row)(context, builder, arguments[0]).data
        return builder.bitcast(first_byte, context.get_value_type(kind.dtype))

    return kind.dtype(row, kind), cast


@intrinsic
def view(_: Any, rows: Any, start: Any, count: Any) -> Any:
    """`rows[start : start + count]`, unchecked. Without reference counts, numba would not return a slice."""
    kind = types.Buffer(rows.dtype, 1, "C")

    def cut(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(rows)(context, builder, arguments[0])
        array.data, array.nitems = builder.gep(array.data, [arguments[1]]), arguments[2]
        array.shape = cgutils.pack_array(builder, [arguments[2]])
        return array._getvalue()

    return kind(rows, types.intp, types.intp), cut


@intrinsic
def as_rows(_: Any, record: Any) -> Any:
    """A view with this one record as its only row."""
    kind = types.Buffer(record, 1, "C")

    def wrap(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, one, size = (
            context.make_array(kind)(context, builder),
            cgutils.intp_t(1),
            cgutils.intp_t(record.size),
        )
        array.data, array.nitems, array.itemsize = arguments[0], one, size
        array.shape, array.strides = cgutils.pack_array(builder, [one]), cgutils.pack_array(builder, [size])
        return array._getvalue()

    return kind(record), wrap


@intrinsic
def call_at(_: Any, address: Any, like: Any, settings: Any, given: Any) -> Any:
    """Call the compiled function at this address. It returns the type of `like`, and may raise."""
    returned = types.unliteral(like)

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        convention, taken = context.call_conv, (settings, given)
        function = builder.inttoptr(arguments[0], convention.get_function_type(returned, taken).as_pointer())
        status, result = convention.call_function(builder, function, returned, taken, arguments[2:])
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return returned(address, like, settings, given), call
