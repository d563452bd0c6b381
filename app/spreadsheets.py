"""CSV that is safe to open in a spreadsheet."""

import io
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from core.cells import NUMBER_PATTERN


def csv_of(batches: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    for number, batch in enumerate(batches):
        names = _as_text(pa.array(batch.schema.names)).to_pylist()
        columns = [_as_text(each) if pa.types.is_string(each.type) else each for each in batch.columns]
        sink = io.BytesIO()
        pyarrow.csv.write_csv(
            pa.table(columns, names), sink, pyarrow.csv.WriteOptions(include_header=number == 0)
        )
        yield sink.getvalue()


def _as_text(texts: pa.Array) -> pa.Array:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    is_formula = pc.and_not(
        pc.match_substring_regex(texts, r"^(\s*[-+=@]|[\t\r])"),
        pc.match_substring_regex(texts, f"^{NUMBER_PATTERN}$"),
    )
    return pc.if_else(is_formula, pc.binary_join_element_wise("'", texts, ""), texts)
