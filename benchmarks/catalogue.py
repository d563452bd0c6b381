"""The sets that the benchmarks use, by folder, and which of them a data folder holds."""

from collections.abc import Iterable
from pathlib import Path


def _files(folder: str, suffix: str, names: str) -> dict[str, Path]:
    return {name: Path(folder, name + suffix) for name in names.split()}


FILES = {
    **_files("binary", ".csv", "australian balance cancer pima qsar vote wdbc wholesale"),
    **_files("multiclass", ".csv", "glass hayes-roth iris led7digit segment vehicle vowel waveform wine"),
    **_files("large", ".csv.gz", "adult letter magic shuttle"),
    **_files(
        "real",
        ".csv.gz",
        """app_reviews bank benefits car_choice card_default credit_data flights grid hpc insurance juice
        leaves lecturers loans stackoverflow tate taxi use_of_force verbal wine_quality""",
    ),
    **_files(
        "unseen",
        ".csv",
        """bands breast bupa mammographic marketing monk-2 movement_libras mushroom penbased phoneme ring tae
        texture twonorm""",
    ),
    **_files("as-published", ".csv", "bank-additional Telco-Customer-Churn titanic winequality-red"),
    **_files("as-published", "", "heart_scale"),
}


class MissingSetsError(Exception):
    """A figure would cover fewer sets than it claims to."""


def group(folder: str) -> list[str]:
    return [name for name, file in FILES.items() if file.parent.name == folder]


def present(data: Path, names: Iterable[str]) -> list[str]:
    """For a table with a figure for each set. Call `require` after it, and before any mean."""
    return [name for name in names if (data / FILES[name]).is_file()]


def require(data: Path, names: list[str]) -> list[str]:
    """The names, if the folder holds every one."""
    if missing := [str(FILES[name]) for name in names if name not in present(data, names)]:
        raise MissingSetsError(
            f"Missing from {data}: {', '.join(missing)}. No figure that needs them is printed. "
            f"`python -m benchmarks.build_data {data}` builds them or names their sources."
        )
    return names
