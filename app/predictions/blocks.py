"""A dataset as blocks of rows for a model, each of which can be read on any thread."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from app.datasets import contents, streams
from app.datasets.tables import DatasetRecord
from app.storage.database import Sessions
from core.arrays import Floats
from core.encoding.encoder import Encoder
from core.tables.formats.pieces import NeedsWholeFileError, Piece
from core.tables.options import ReadOptions


@dataclass
class Block:
    codes: Floats
    carried: dict[str, pa.ChunkedArray]
    """As they were written."""


Blocks = Generator[Callable[[], Block], None, None]


def of_whole(
    sessions: Sessions, dataset: DatasetRecord, encoder: Encoder, carried: list[str], size: int
) -> Blocks:
    """Each has `size` rows. This takes several times the file's size in memory."""
    raw = contents.load(sessions, dataset)
    codes, columns = encoder.read(raw), {name: raw.columns[name] for name in carried}
    del raw
    for start in range(0, len(codes), size):
        rows = slice(start, start + size)
        yield partial(Block, codes[rows], {name: each[rows] for name, each in columns.items()})


def of_pieces(sessions: Sessions, dataset: DatasetRecord, encoder: Encoder, carried: list[str]) -> Blocks:
    """The file is never held whole. This or any block may raise `NeedsWholeFileError`."""
    names = [column["name"] for column in dataset.columns]
    if dataset.file_format != "csv" or not set(names).issuperset(encoder.names):
        raise NeedsWholeFileError
    texts = {*encoder.names} - encoder.plain_number_names | {*carried}

    def read(piece: Piece) -> Block:
        columns = piece.read(names, encoder.plain_number_names - texts, texts)
        if (codes := encoder.read_plain_columns(columns)) is None:
            raise NeedsWholeFileError
        return Block(codes, {name: columns[name] for name in carried})

    with streams.open_file(sessions, dataset.id) as file:
        for piece in Piece.all_of(file, ReadOptions.model_validate(dataset.options)):
            yield partial(read, piece)
