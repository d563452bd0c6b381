"""Build the benchmarks' data folder: python -m benchmarks.build_data DIR."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.catalogue import FILES, present
from benchmarks.recipes import RECIPES, SOURCES, Wheels

_PACKAGES = Path(__file__).with_name("data-packages.txt")


def build(data: Path, wheels: Wheels) -> None:
    for name, recipe in RECIPES.items():
        file, table = data / FILES[name], recipe(wheels)
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(table, bytes):
            file.write_bytes(table)
        else:
            # With no time in a gzip header, every build has the same bytes.
            compression = {"method": "gzip", "mtime": 0} if file.suffix == ".gz" else None
            table.to_csv(file, index=False, compression=compression)


def report(data: Path) -> str:
    missing = [name for name in FILES if name not in present(data, FILES)]
    lines = [f"{data} holds {len(FILES) - len(missing)} of the {len(FILES)} sets."]
    if missing:
        lines.append(
            "No pinned package has the rest. Outside as-published/, save each as CSV with a header, and "
            "the label last in `class`. Shuffle those of real/ with pandas' sample(frac=1, random_state=0)."
        )
    return "\n".join(lines + [f"  {FILES[name]}: {SOURCES[name]}" for name in missing])


def main() -> None:
    parser = argparse.ArgumentParser(description="Build the benchmarks' data from pinned packages.")
    parser.add_argument("data", type=Path, help="The folder. Sets that you have added to it are kept.")
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as folder:
        options = ["--quiet", "--no-deps", "--only-binary", ":all:", "--require-hashes", "--dest", folder]
        if subprocess.call([sys.executable, "-m", "pip", "download", *options, "-r", _PACKAGES]):
            sys.exit(f"pip could not download the packages of {_PACKAGES}, so nothing was built.")
        build(data, Wheels(Path(folder)))
    print(report(data))


if __name__ == "__main__":
    main()
