"""How the parts of a model write themselves as ONNX, without importing it."""

from typing import Any, Protocol


class Graph(Protocol):
    """A graph being built. Each method adds an operator and returns the name of its output."""

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        """An operand is the name of an earlier output, or else a constant."""

    def columns(self, matrix: str, indices: Any) -> str:
        """matrix[:, indices]."""

    def as_double(self, truths: str) -> str: ...

    def as_indices(self, numbers: str) -> str: ...
