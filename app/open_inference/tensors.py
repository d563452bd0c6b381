"""The protocol's tensors, as JSON and as the binary extension's bytes."""

import math
import struct
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, SkipValidation

from app.errors import InvalidError
from core.errors import quote

Datatype = Literal[
    "BOOL",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "FP16",
    "FP32",
    "FP64",
    "BYTES",
]

_LENGTH = struct.Struct("<I")


class Input(BaseModel):
    name: str
    shape: Annotated[list[Annotated[int, Field(ge=0, lt=2**31)]], Field(min_length=1, max_length=2)]
    datatype: Datatype
    parameters: dict[str, Any] | None = None
    data: list[SkipValidation[Any]] | None = None
    """Flat or nested, row by row."""


def decode(tensor: Input, binary: memoryview) -> tuple[NDArray[Any], memoryview]:
    """The tensor's cells, and what is left of `binary`. Cells from JSON stay Python objects."""
    count, size = math.prod(tensor.shape), (tensor.parameters or {}).get("binary_data_size")
    if size is None:
        flat = tensor.data or []
        if flat and type(flat[0]) is list and len(tensor.shape) == 2:
            if any(type(row) is not list or len(row) != tensor.shape[1] for row in flat):
                raise _fault(tensor, f"each row must have {tensor.shape[1]} values")
            flat = [cell for row in flat for cell in row]
        cells = np.fromiter(flat, object, len(flat))
    elif type(size) is not int or not 0 <= size <= len(binary):
        raise _fault(
            tensor, f"binary_data_size is {quote(size)}, and {len(binary)} bytes are left in the body"
        )
    else:
        cells, binary = _from_bytes(tensor, binary[:size]), binary[size:]
    if len(cells) != count:
        raise _fault(tensor, f"it has {len(cells)} values, and its shape needs {count}")
    return cells.reshape(tensor.shape), binary


def encode(name: str, values: NDArray[Any], *, as_bytes: bool) -> tuple[dict[str, Any], bytes]:
    """The tensor's entry in a reply, and its binary data."""
    described = {"name": name, "datatype": datatype_of(values), "shape": values.shape}
    if not as_bytes:
        return described | {"data": values.ravel().tolist()}, b""
    if values.dtype != object:
        data = values.tobytes()
    else:
        framed = {text: _LENGTH.pack(len(text.encode())) + text.encode() for text in set(values.flat)}
        data = b"".join(map(framed.__getitem__, values.ravel().tolist()))
    return described | {"parameters": {"binary_data_size": len(data)}}, data


def datatype_of(values: NDArray[Any]) -> str:
    return {"O": "BYTES", "b": "BOOL", "i": "INT64", "u": "UINT64", "f": "FP64"}[values.dtype.kind]


def _from_bytes(tensor: Input, data: memoryview) -> NDArray[Any]:
    if tensor.datatype != "BYTES":
        dtype = np.dtype(tensor.datatype.lower().replace("fp", "float"))
        if len(data) % dtype.itemsize:
            raise _fault(tensor, f"{len(data)} bytes are not a whole number of {tensor.datatype} values")
        return np.frombuffer(data, dtype)
    texts, end = [], 0
    try:
        while end < len(data):
            start = end + _LENGTH.size
            end = start + _LENGTH.unpack_from(data, end)[0]
            texts.append(str(data[start:end], "utf-8"))
    except (struct.error, UnicodeDecodeError):
        end = -1
    if end != len(data):
        raise _fault(tensor, "each element must be a 4-byte little-endian length and that much UTF-8")
    return np.array(texts, object)


def _fault(tensor: Input, problem: str) -> InvalidError:
    return InvalidError(f"Input {quote(tensor.name)}: {problem}.")
