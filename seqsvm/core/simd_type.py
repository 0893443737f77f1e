"""The vector type behind `simd`: how Numba types it, and how its operators become LLVM's."""

import operator
from collections.abc import Callable
from itertools import product
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import lower_builtin, models, register_model, type_callable

from seqsvm.core.jit import compiled_from

compiled_from(__name__)

_features = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
VECTOR_BYTES = 64 if "+avx512bw" in _features else 32 if "+avx2" in _features else 16

INDEX = ir.IntType(32)


class Vector(types.Type):
    """Numba's type for `lanes` values of one scalar type. A mask has boolean lanes."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype = dtype
        self.lanes = lanes
        super().__init__(name=f"{dtype}x{lanes}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def vector_like(like: Any) -> Vector:
    """Return the type of a vector, or the register-wide vector of an array's or scalar's type."""
    if isinstance(like, Vector):
        return like
    dtype = getattr(like, "dtype", like)
    return Vector(dtype, 8 * VECTOR_BYTES // dtype.bitwidth)


def _by_kind(vector: Vector, floating: Any, signed: Any, unsigned: Any = None) -> Any:
    if isinstance(vector.dtype, types.Float):
        return floating
    return signed if getattr(vector.dtype, "signed", False) else unsigned or signed


def call_llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Call the LLVM intrinsic `name`, which is overloaded on its last argument's type."""
    vector = arguments[-1].type
    lane = {"float": "f32", "double": "f64"}.get(str(vector.element), str(vector.element))
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    full_name = f"llvm.{name}.v{vector.count}{lane}"
    function = cgutils.get_or_insert_function(builder.module, signature, full_name)
    return builder.call(function, arguments)


def shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(INDEX, len(picks))(picks))


def coerce(context: Any, builder: Any, value: Any, source: Any, target: Vector) -> Any:
    """Broadcast a scalar, or convert each lane of a vector, to the `target` type."""
    result = context.get_value_type(target)
    if source == target:
        return value
    if not isinstance(source, Vector):
        scalar = context.cast(builder, value, source, target.dtype)
        single = builder.insert_element(result(ir.Undefined), scalar, INDEX(0))
        return shuffle(builder, single, single, [0] * target.lanes)
    old_bits, new_bits = getattr(source.dtype, "bitwidth", 1), target.dtype.bitwidth
    widen = new_bits > old_bits
    from_float = _by_kind(target, "fpext" if widen else "fptrunc", "fptosi", "fptoui")
    resize = "trunc" if new_bits < old_bits else _by_kind(source, None, "sext", "zext")
    from_integer = _by_kind(target, _by_kind(source, None, "sitofp", "uitofp"), resize)
    return getattr(builder, _by_kind(source, from_float, from_integer))(value, result)


def lane_wise(build: Callable[..., Any], *operands: Any, gives_mask: bool = False) -> Any:
    """Type an operation on vectors of one type, among which scalars are broadcast."""
    vector = next(operand for operand in operands if isinstance(operand, Vector))

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, operands, strict=True)
        return build(builder, vector, *(coerce(context, builder, *pair, vector) for pair in pairs))

    return (Vector(types.boolean, vector.lanes) if gives_mask else vector)(*operands), emit


def instruction(*names: str | None) -> Callable[..., Any]:
    return lambda builder, vector, *values: getattr(builder, _by_kind(vector, *names))(*values)


def llvm_function(*names: str | None) -> Callable[..., Any]:
    return lambda builder, vector, *values: call_llvm(
        builder, _by_kind(vector, *names), values[0].type, *values
    )


def comparison(symbol: str) -> Callable[..., Any]:
    floating = "fcmp_unordered" if symbol == "!=" else "fcmp_ordered"  # NaN as in NumPy
    compare = instruction(floating, "icmp_signed", "icmp_unsigned")
    return lambda builder, vector, a, b: compare(builder, vector, symbol, a, b)


def _define(function: Any, build: Callable[..., Any], arity: int, gives_mask: bool = False) -> None:
    """Make a Python operator work on vectors. Unlike `overload`, this compiles no helper."""

    def result(*operands: Any) -> Any:
        if any(isinstance(operand, Vector) for operand in operands):
            return lane_wise(build, *operands, gives_mask=gives_mask)[0].return_type
        return None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return lane_wise(build, *signature.args)[1](context, builder, signature, arguments)

    typer = (lambda a: result(a)) if arity == 1 else (lambda a, b: result(a, b))
    type_callable(function)(lambda _: typer)
    for kinds in product((Vector, types.Number), repeat=arity):
        if Vector in kinds:
            lower_builtin(function, *kinds)(emit)


_INSTRUCTIONS = {
    "add": ("fadd", "add"),
    "sub": ("fsub", "sub"),
    "mul": ("fmul", "mul"),
    "truediv": ("fdiv", None),
    "and": (None, "and_"),
    "or": (None, "or_"),
    "xor": (None, "xor"),
    "lshift": (None, "shl"),
    "rshift": (None, "ashr", "lshr"),
}
_COMPARISONS = {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "ge": ">=", "gt": ">"}

for _name, _names in _INSTRUCTIONS.items():
    for _spelling in (f"__{_name}__", f"__i{_name}__"):
        _define(getattr(operator, _spelling), instruction(*_names), 2)
for _name, _symbol in _COMPARISONS.items():
    _define(getattr(operator, _name), comparison(_symbol), 2, gives_mask=True)
_define(operator.neg, instruction("fneg", "neg"), 1)
_define(operator.invert, instruction(None, "not_"), 1)
