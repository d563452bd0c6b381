import pytest

from app.datasets import contents
from app.datasets import service as datasets
from app.datasets.ingest import ingest
from app.datasets.schemas import Dataset
from app.runtime.offload import Context
from app.settings import Settings
from app.storage.database import connect, open_sessions
from app.storage.migrate import migrate
from app.uploads import Upload
from core.tables.labels import labels_by_schema
from core.tables.schema import ColumnSchema, typed_table


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Uploads a file in this process. Gives the dataset, and its cells as training would load them."""
    folder = tmp_path_factory.mktemp("reading")
    url = f"sqlite:///{folder}/db"
    migrate(Settings(database_url=url))
    sessions = open_sessions(connect(Settings(database_url=url)))

    def read(content, limits=None, **options):
        (folder / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        _, reply = ingest(Context(Settings(**limits or {}), sessions), Upload(folder / "file"), options)
        dataset = Dataset.model_validate_json(reply)
        with sessions() as db:
            raw = contents.load(sessions, datasets.find(db, dataset.id)).without_blank_rows()
        schema = [
            ColumnSchema(each.name, each.format.kind if each.format else each.type, each.format)
            for each in dataset.columns
        ]
        cells = typed_table(raw, schema).to_pydict()
        labels = {
            each.name: labels_by_schema(raw, each).to_pylist()
            for each in schema
            if each.name == dataset.target
        }
        return dataset, cells | labels

    return read
