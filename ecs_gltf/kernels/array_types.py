"""The array types that kernels take. A name gives the element and the number of dimensions.

All are contiguous. A table of records is `Annotated[Array, DTYPE]`, and `Given[...]` may be read-only.
"""

from typing import Annotated, NamedTuple, TypeAlias, TypeVar

from ecs_gltf.arrays import Array, Doubles, Floats, Ints

_Array = TypeVar("_Array")
READ_ONLY = "read-only"


class ArrayType(NamedTuple):
    """The element type and number of dimensions that a kernel's array is compiled for."""

    dtype: str
    dimensions: int


Given: TypeAlias = Annotated[_Array, READ_ONLY]
Bools1: TypeAlias = Annotated[Array, ArrayType("?", 1)]
Bytes1: TypeAlias = Annotated[Array, ArrayType("u1", 1)]
Bytes2: TypeAlias = Annotated[Array, ArrayType("u1", 2)]
Shorts2: TypeAlias = Annotated[Array, ArrayType("i2", 2)]
Unsigned1: TypeAlias = Annotated[Array, ArrayType("u4", 1)]
Ints1: TypeAlias = Annotated[Ints, ArrayType("i4", 1)]
Ints2: TypeAlias = Annotated[Ints, ArrayType("i4", 2)]
Ints3: TypeAlias = Annotated[Ints, ArrayType("i4", 3)]
Longs1: TypeAlias = Annotated[Array, ArrayType("i8", 1)]
Longs2: TypeAlias = Annotated[Array, ArrayType("i8", 2)]
Longs3: TypeAlias = Annotated[Array, ArrayType("i8", 3)]
Floats1: TypeAlias = Annotated[Floats, ArrayType("f4", 1)]
Floats2: TypeAlias = Annotated[Floats, ArrayType("f4", 2)]
Floats3: TypeAlias = Annotated[Floats, ArrayType("f4", 3)]
Floats4: TypeAlias = Annotated[Floats, ArrayType("f4", 4)]
Doubles1: TypeAlias = Annotated[Doubles, ArrayType("f8", 1)]
Doubles2: TypeAlias = Annotated[Doubles, ArrayType("f8", 2)]
Doubles3: TypeAlias = Annotated[Doubles, ArrayType("f8", 3)]
