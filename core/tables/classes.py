"""A user's label is matched with a class as text, since 1, 1.0 and "1" all come for the same one."""

from collections.abc import Iterable

from core.tables.cells.categories import loose_key
from core.tables.labels import Label


class ClassFinder:
    def __init__(self, classes: Iterable[Label]) -> None:
        self.texts = list(dict.fromkeys(map(text_of, classes)))
        indices = {text: at for at, text in enumerate(self.texts)}
        self._exact, self._loose = indices, {loose_key(text): at for text, at in reversed(indices.items())}

    def index(self, text: str) -> int | None:
        """A class as it stands, or else the first of which the text is another spelling."""
        return self._exact[text] if text in self._exact else self._loose.get(loose_key(text.strip()))


def text_of(label: Label) -> str:
    return str(label).lower() if isinstance(label, bool) else str(label)
