"""Blocks: small float32 matrices that live in vector registers.

A block has `rows` vectors of `width` lanes, both fixed at compile time by a `Shape`. Blocks
broadcast against each other and against numbers as NumPy arrays do, so that

    x = load(tokens, position, token)        # [d, lanes]
    w = load(weights, unit, token.column)    # [d, 1]
    hidden = relu(total(w * x))              # [1, lanes]

compiles to d multiply-adds and one maximum. Only this file and tasks.py speak LLVM.
"""

import operator
from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_builtin,
    models,
    register_model,
    type_callable,
    unbox,
)

Block = Any  # exists only inside compiled code
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FUSE = ("contract",)  # a product and a sum may become one multiply-add; nothing is reordered


class _ShapeType(types.Dummy):
    def __init__(self, rows: int, width: int) -> None:
        self.rows, self.width = rows, width
        super().__init__(f"Shape{rows}x{width}")


class _BlockType(types.Type):
    def __init__(self, rows: int, width: int) -> None:
        self.rows, self.width = rows, width
        self.vector = ir.VectorType(_FLOAT, width)
        super().__init__(f"Block{rows}x{width}")


@cache
class Shape:
    """A block's size. Passing another shape to a kernel compiles that kernel anew.

    In compiled code, `.column` is [rows, 1], `.row` is [1, width] and `.single` is [1, 1].
    """

    def __init__(self, rows: int, width: int) -> None:
        self.rows, self.width = rows, width
        self._numba_type_ = _ShapeType(rows, width)


register_model(_ShapeType)(models.OpaqueModel)
unbox(_ShapeType)(lambda _, __, c: NativeValue(c.context.get_dummy_value()))


@register_model(_BlockType)
class _BlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, block: _BlockType) -> None:
        super().__init__(manager, block, ir.ArrayType(block.vector, block.rows))


@infer_getattr
class _ShapeAttributes(AttributeTemplate):
    key = _ShapeType

    def generic_resolve(self, shape: _ShapeType, name: str) -> Any:
        return {
            "rows": types.intp,
            "width": types.intp,
            "column": _ShapeType(shape.rows, 1),
            "row": _ShapeType(1, shape.width),
            "single": _ShapeType(1, 1),
        }.get(name)


@lower_getattr_generic(_ShapeType)
def _shape_attribute(context: Any, _: Any, shape: _ShapeType, value: Any, name: str) -> Any:
    is_size = name in ("rows", "width")
    return context.get_constant(types.intp, getattr(shape, name)) if is_size else value


def _vectors(builder: Any, block: Any) -> list[Any]:
    return [builder.extract_value(block, row) for row in range(block.type.count)]


def _lanes(builder: Any, vector: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT, len(lanes))(list(lanes)))


def _broadcast(context: Any, builder: Any, value: Any, source: Any, to: _BlockType) -> list[Any]:
    if isinstance(source, _BlockType):
        vectors = _vectors(builder, value)
    else:
        number = context.cast(builder, value, source, types.float32)
        vectors = [builder.insert_element(ir.VectorType(_FLOAT, 1)(None), number, _INT(0))]
    if vectors[0].type.count < to.width:
        vectors = [_lanes(builder, vector, [0] * to.width) for vector in vectors]
    return vectors * (to.rows // len(vectors))


def _addresses(context: Any, builder: Any, sig: Any, values: Any, block: _BlockType) -> list[Any]:
    """Where the block's rows lie: back to back from `array[index]`. Nothing is bounds-checked."""
    array_type, index_type = sig.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    if isinstance(index_type, types.BaseTuple):
        parts = list(zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True))
    else:
        parts = [(values[1], index_type)]
    index = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
    index += [context.get_constant(types.intp, 0)] * (array_type.ndim - len(index))
    first = cgutils.get_item_pointer(context, builder, array_type, array, index)
    starts = [builder.gep(first, [_INT(row * block.width)]) for row in range(block.rows)]
    return [builder.bitcast(start, block.vector.as_pointer()) for start in starts]


@intrinsic
def load(_: Any, array: Any, index: Any, shape: Any) -> Any:
    """The block that starts at `array[index]`."""
    block = _BlockType(shape.rows, shape.width)

    def emit(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        addresses = _addresses(context, builder, sig, values, block)
        vectors = [builder.load(address, align=4, typ=block.vector) for address in addresses]
        return cgutils.pack_array(builder, vectors)

    return block(array, index, shape), emit


def _writer(accumulates: bool) -> Any:
    def write(_: Any, array: Any, index: Any, block: Any) -> Any:
        def emit(context: Any, builder: Any, sig: Any, values: Any) -> None:
            addresses = _addresses(context, builder, sig, values, block)
            for address, vector in zip(addresses, _vectors(builder, values[2]), strict=True):
                if accumulates:
                    old = builder.load(address, align=4, typ=block.vector)
                    vector = builder.fadd(old, vector, flags=_FUSE)
                builder.store(vector, address, align=4)

        return types.none(array, index, block), emit

    return intrinsic(write)


store = _writer(accumulates=False)  # store(array, index, block)
accumulate = _writer(accumulates=True)  # the same, adding to what is there


@intrinsic
def zeros(_: Any, shape: Any) -> Any:
    block = _BlockType(shape.rows, shape.width)
    return block(shape), lambda context, *_: context.get_constant_null(block)


def _elementwise(function: Any, operation: Callable[..., Any]) -> None:
    """Define `function` on blocks and numbers that broadcast, by `operation` on two vectors."""

    def result_type(a, b):  # type: ignore[no-untyped-def]  # Numba rejects annotations here
        blocks = [kind for kind in (a, b) if isinstance(kind, _BlockType)]
        if not blocks:
            return None
        return _BlockType(max(k.rows for k in blocks), max(k.width for k in blocks))

    def emit(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        left = _broadcast(context, builder, values[0], sig.args[0], sig.return_type)
        right = _broadcast(context, builder, values[1], sig.args[1], sig.return_type)
        vectors = [operation(builder, *pair) for pair in zip(left, right, strict=True)]
        return cgutils.pack_array(builder, vectors)

    type_callable(function)(lambda _: result_type)
    for pair in (_BlockType, _BlockType), (_BlockType, types.Number), (types.Number, _BlockType):
        lower_builtin(function, *pair)(emit)


def maximum(a: Block, b: Block) -> Block:
    """The larger of a and b."""


def if_positive(a: Block, b: Block) -> Block:
    """a where b > 0, else 0."""


def over_root(a: Block, b: Block) -> Block:
    """a / sqrt(b)."""


def shift_exponent(a: Block, b: Block) -> Block:
    """a * 2 ** n, where n is the integer in b's lowest bits."""


def _maximum(builder: Any, a: Any, b: Any) -> Any:
    one_instruction = ("nnan", "nsz")  # which of the two a NaN or a -0 gives is left open
    return builder.select(
        builder.fcmp_ordered(">", b, a, flags=one_instruction), b, a, flags=one_instruction
    )


def _if_positive(builder: Any, value: Any, test: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", test, test.type(None)), value, value.type(None))


def _over_root(builder: Any, a: Any, b: Any) -> Any:
    signature = ir.FunctionType(b.type, [b.type])
    root = cgutils.get_or_insert_function(
        builder.module, signature, f"llvm.sqrt.v{b.type.count}f32"
    )
    return builder.fdiv(a, builder.call(root, [b]))


def _shift_exponent(builder: Any, a: Any, b: Any) -> Any:
    integers = ir.VectorType(_INT, a.type.count)
    shift = builder.shl(builder.bitcast(b, integers), integers([23] * a.type.count))
    return builder.bitcast(builder.add(builder.bitcast(a, integers), shift), a.type)


_elementwise(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_elementwise(operator.iadd, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_elementwise(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_elementwise(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_elementwise(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_elementwise(maximum, _maximum)
_elementwise(if_positive, _if_positive)
_elementwise(over_root, _over_root)
_elementwise(shift_exponent, _shift_exponent)


def _sum(builder: Any, vectors: Sequence[Any]) -> Any:
    return reduce(lambda a, b: builder.fadd(a, b, flags=_FUSE), vectors)


@intrinsic
def total(_: Any, block: Any) -> Any:
    """The sum of the rows, [1, width]."""

    def emit(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        rows = _vectors(builder, values[0])
        chains = [_sum(builder, rows[i : i + 8]) for i in range(0, len(rows), 8)]  # hide latency
        return cgutils.pack_array(builder, [_sum(builder, chains)])

    return _BlockType(1, block.width)(block), emit


@intrinsic
def fold(_: Any, narrow: Any, wide: Any) -> Any:
    """`narrow` plus every slice of `wide` that is as wide as it."""

    def emit(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        slices = [range(i, i + narrow.width) for i in range(0, wide.width, narrow.width)]
        pairs = zip(_vectors(builder, values[0]), _vectors(builder, values[1]), strict=True)
        sums = [_sum(builder, [a, *(_lanes(builder, b, s) for s in slices)]) for a, b in pairs]
        return cgutils.pack_array(builder, sums)

    return narrow(narrow, wide), emit


@intrinsic
def lane_total(_: Any, block: Any) -> Any:
    """The sum of the lanes, [rows, 1]. The width is a power of two."""

    def emit(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        sums = []
        for vector in _vectors(builder, values[0]):
            while (half := vector.type.count // 2) > 0:
                low, high = (_lanes(builder, vector, range(i, i + half)) for i in (0, half))
                vector = builder.fadd(low, high)
            sums.append(vector)
        return cgutils.pack_array(builder, sums)

    return _BlockType(block.rows, 1)(block), emit
