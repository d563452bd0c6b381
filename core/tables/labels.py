"""Which labels are spellings of one another."""

from collections import defaultdict
from collections.abc import Mapping
from unicodedata import normalize

from core.errors import listing, quote

Label = bool | int | float | str

_ANSWERS = {"no", "yes", "y", "n"}


def merge_spellings(counts: Mapping[str, int]) -> tuple[dict[str, str], list[str]]:
    """The label that stands for each label, and a note on each group that differs only by case.

    Yes, yes and YES are one class. hid and hId are not, nor are a and A, nor Co and CO.
    """
    groups: dict[str, list[str]] = defaultdict(list)
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        groups[normalize("NFC", label).lower()].append(label)
    chosen, notes = dict[str, str](), []
    for folded, labels in groups.items():
        spellings = {normalize("NFC", label) for label in labels}
        is_word = len(folded) > 2 or set(groups) <= _ANSWERS or folded == "no"
        usual = {folded, folded.upper(), folded.title(), folded.capitalize()}
        is_plain = len(spellings) == 1 or (is_word and spellings <= usual)
        chosen |= {label: labels[0] if is_plain else label for label in labels}
        if len(labels) > 1:
            outcome = f"are merged as {quote(labels[0])}" if is_plain else "are kept as separate classes"
            notes.append(
                f"The labels {listing(labels)} differ only in case or accents' encoding, and {outcome}."
            )
    return chosen, notes
