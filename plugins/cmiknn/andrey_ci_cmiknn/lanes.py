"""A Numba type for 64 integers that are worked on at once.

LLVM splits each operation over whatever vector registers the machine has. Left to itself it
keeps a row of 64 counters in memory; as a value of this type they stay in registers.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.extending import models, overload, register_model

from andrey_ci_cmiknn.layout import LANES

# Numba fills in the first argument of an intrinsic, which its type hints do not show.
intrinsic: Callable[[Any], Any] = extending.intrinsic


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(ir.IntType(lanes.dtype.bitwidth), LANES))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    matrix = signature.args[0]
    row = context.cast(builder, args[1], signature.args[1], types.intp)
    data = context.make_array(matrix)(context, builder, args[0]).data
    start = builder.gep(data, [builder.mul(row, row.type(LANES))])
    return builder.bitcast(start, context.get_value_type(Lanes(matrix.dtype)).as_pointer())


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    full_name = f"llvm.{name}.v{LANES}i{args[0].type.element.width}"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), args)


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    """`value` as lanes, repeating it if it is one integer."""
    if isinstance(kind, Lanes):
        return value
    empty, index = context.get_value_type(lanes)(ir.Undefined), ir.IntType(32)
    one = builder.insert_element(empty, context.cast(builder, value, kind, lanes.dtype), index(0))
    return builder.shuffle_vector(one, empty, ir.VectorType(index, LANES)(None))


@intrinsic
def load(typing: Any, matrix: Any, row: Any) -> Any:
    """A row of a C-contiguous `[row, lane]` matrix."""
    return Lanes(matrix.dtype)(matrix, row), lambda c, b, s, a: b.load(
        _address(c, b, s, a), align=2
    )


@intrinsic
def store(typing: Any, matrix: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args), align=2)
        return context.get_dummy_value()

    return types.none(matrix, row, value), generate


def _lanewise(emit: Callable[..., Any]) -> Any:
    """An operation on lanes, and on other lanes or one integer."""

    @intrinsic
    def operation(typing: Any, a: Any, b: Any) -> Any:
        return a(a, b), lambda c, builder, _, args: emit(
            builder, args[0], _spread(c, builder, args[1], b, a)
        )

    return operation


def _reduction(name: str) -> Any:
    @intrinsic
    def operation(typing: Any, a: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            value = _call(builder, f"vector.reduce.{name}", args[0].type.element, args[0])
            return builder.sext(value, ir.IntType(64))

        return types.int64(a), generate

    return operation


def _as_operator(symbol: Any, operation: Any) -> None:
    @overload(symbol, jit_options={"forceinline": True})
    def implement(a: Any, b: Any) -> Any:
        def call(a: Any, b: Any) -> Any:
            return operation(a, b)

        return call if isinstance(a, Lanes) else None


maximum = _lanewise(lambda b, u, v: _call(b, "smax", u.type, u, v))
minimum = _lanewise(lambda b, u, v: _call(b, "smin", u.type, u, v))
distance = _lanewise(lambda b, u, v: _call(b, "abs", u.type, b.sub(u, v), ir.IntType(1)(0)))
filled = _lanewise(lambda b, u, v: v)
largest, smallest = _reduction("smax"), _reduction("smin")

_as_operator(operator.add, _lanewise(lambda b, u, v: b.add(u, v)))
_as_operator(operator.sub, _lanewise(lambda b, u, v: b.sub(u, v)))
_as_operator(operator.and_, _lanewise(lambda b, u, v: b.and_(u, v)))
_as_operator(operator.rshift, _lanewise(lambda b, u, v: b.ashr(u, v)))
# A comparison gives -1 where it holds, so it serves as a mask and, subtracted, as a count.
_as_operator(operator.lt, _lanewise(lambda b, u, v: b.sext(b.icmp_signed("<", u, v), u.type)))
