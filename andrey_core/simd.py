"""Vectors of a fixed length, for use inside kernels. Importing this module imports Numba.

LLVM splits each operation over whatever vector registers the machine has. Left to itself it
keeps a row of accumulators in memory; as values of this type they stay in registers.

Vectors have `+`, `-`, `*` and, for integers, `&`, `<<`, `>>` and `<`. The right side may be one
number. A comparison gives -1 where it holds, so it serves as a mask and, subtracted, as a count.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types

# Numba fills in the first argument of an intrinsic, which its type hints do not show.
_intrinsic: Callable[[Any], Any] = extending.intrinsic


class _Vector(types.Type):
    def __init__(self, dtype: Any, length: int) -> None:
        self.dtype, self.length = dtype, length
        super().__init__(f"Vector({dtype}, {length})")


@extending.register_model(_Vector)
class _Model(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.length))


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: _Vector) -> Any:
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [index]), context.get_value_type(vector).as_pointer())


def loader(length: int) -> Any:
    """`load(array, index)`, which reads `length` values from a flat index of a C array."""

    def load(typing: Any, array: Any, index: Any) -> Any:
        vector = _Vector(array.dtype, length)
        return vector(array, index), lambda context, builder, signature, args: builder.load(
            _address(context, builder, signature, args, vector), align=1
        )

    return _intrinsic(load)


@_intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector at a flat index of a C array of its type."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args, vector), align=1)
        return context.get_dummy_value()

    return (types.none(array, index, vector), generate) if array.dtype == vector.dtype else None


@_intrinsic
def convert(typing: Any, vector: Any, like: Any) -> Any:
    """Widen or narrow integers that are not negative to the type of an array or vector."""
    result = _Vector(like.dtype, vector.length)
    cast = "zext" if like.dtype.bitwidth > vector.dtype.bitwidth else "trunc"
    return result(vector, like), lambda context, builder, _, args: getattr(builder, cast)(
        args[0], context.get_value_type(result)
    )


def _call(builder: Any, name: str, result: Any, *args: Any, **options: Any) -> Any:
    vector = next(arg.type for arg in args if isinstance(arg.type, ir.VectorType))
    full_name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    kind = ir.FunctionType(result, [arg.type for arg in args])
    function = builder.module.globals.get(full_name) or ir.Function(builder.module, kind, full_name)
    return builder.call(function, args, **options)


def _lanewise(emit: Callable[..., Any]) -> Any:
    """An operation on a vector, and on another or one number."""

    def operation(typing: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            first, second = args
            if not isinstance(b, _Vector):
                empty, index = first.type(ir.Undefined), ir.IntType(32)
                one = builder.insert_element(
                    empty, context.cast(builder, second, b, a.dtype), index(0)
                )
                second = builder.shuffle_vector(one, empty, ir.VectorType(index, a.length)(None))
            return emit(builder, first, second, a.dtype)

        return a(a, b), generate

    return _intrinsic(operation)


def _reduction(emit: Callable[..., Any]) -> Any:
    def operation(typing: Any, a: Any) -> Any:
        return a.dtype(a), lambda context, builder, _, args: emit(builder, args[0])

    return _intrinsic(operation)


def _arithmetic(name: str) -> Any:
    return _lanewise(
        lambda b, u, v, dtype: getattr(b, f"f{name}" if dtype in types.real_domain else name)(u, v)
    )


def _less(builder: Any, u: Any, v: Any, dtype: Any) -> Any:
    compare = builder.icmp_signed if dtype.signed else builder.icmp_unsigned
    return builder.sext(compare("<", u, v), u.type)


def _as_operator(symbol: Any, operation: Any) -> None:
    @extending.overload(symbol, jit_options={"forceinline": True})
    def implement(a: Any, b: Any) -> Any:
        def call(a: Any, b: Any) -> Any:
            return operation(a, b)

        return call if isinstance(a, _Vector) else None


@_intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c` of floats, fused where the machine can."""
    return a(a, b, c), lambda _, builder, __, args: _call(builder, "fmuladd", args[0].type, *args)


filled = _lanewise(lambda b, u, v, _: v)
"""`filled(like, number)`: a vector of that number."""
total = _reduction(
    lambda b, u: _call(
        b, "vector.reduce.fadd", u.type.element, u.type.element(0), u, fastmath=["reassoc"]
    )
)
"""The sum of floats."""

# These take signed integers.
maximum = _lanewise(lambda b, u, v, _: _call(b, "smax", u.type, u, v))
minimum = _lanewise(lambda b, u, v, _: _call(b, "smin", u.type, u, v))
distance = _lanewise(lambda b, u, v, _: _call(b, "abs", u.type, b.sub(u, v), ir.IntType(1)(0)))
largest = _reduction(lambda b, u: _call(b, "vector.reduce.smax", u.type.element, u))
smallest = _reduction(lambda b, u: _call(b, "vector.reduce.smin", u.type.element, u))

for _name in ("add", "sub", "mul"):
    _as_operator(getattr(operator, _name), _arithmetic(_name))
_as_operator(operator.and_, _lanewise(lambda b, u, v, _: b.and_(u, v)))
_as_operator(operator.lshift, _lanewise(lambda b, u, v, _: b.shl(u, v)))
_as_operator(operator.rshift, _lanewise(lambda b, u, v, _: b.ashr(u, v)))
_as_operator(operator.lt, _lanewise(_less))
