"""Data, databases and real server processes for every test."""

import os
import signal
import zlib

import pandas as pd
import pytest
from hypothesis import settings

from benchmarks.server import Service
from tests.postgres import Postgres, find_binaries, skip_unless
from tests.samples import DATA

# A shell ignores SIGINT in a background job, and the servers would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


DATABASES = ("sqlite", "postgres")
ALWAYS_ON_BOTH = ("test_stored_data.py", "test_migrations.py", "test_overload.py", "test_outages.py")


def pytest_collection_modifyitems(config, items):
    """A test that can take either database gets one, chosen by its name, unless BOTH_DATABASES is set."""

    def database_of(item):
        params = item.callspec.params if hasattr(item, "callspec") else {}
        return params.get("service") or params.get("api")

    offered = {(item.path, item.originalname, database_of(item)) for item in items}

    def is_spare(item):
        chosen = DATABASES[zlib.crc32(item.originalname.encode()) % 2]
        is_other = database_of(item) in set(DATABASES) - {chosen}
        return is_other and (item.path, item.originalname, chosen) in offered

    if not os.environ.get("BOTH_DATABASES"):
        spare = {item for item in items if is_spare(item) and item.path.name not in ALWAYS_ON_BOTH}
        config.hook.pytest_deselected(items=list(spare))
        items[:] = [item for item in items if item not in spare]


@pytest.fixture(scope="session")
def wdbc():
    frame = pd.read_csv(DATA / "wdbc.csv")
    return frame.drop(columns="class"), frame["class"]


@pytest.fixture(scope="session")
def iris():
    frame = pd.read_csv(DATA / "iris.csv")
    return frame.drop(columns="class"), frame["class"]


@pytest.fixture(scope="session")
def postgres():
    skip_unless(find_binaries(), "Postgres is not installed (initdb was not found)")
    with Postgres() as server:
        yield server


def _database_url(request, folder):
    if request.param == "sqlite":
        return f"sqlite:///{folder}/twinserve.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture(params=["sqlite", "postgres"])
def service(request, tmp_path):
    """An empty database, with nothing running on it yet."""
    with Service(_database_url(request, tmp_path), tmp_path, worker_timeout="3") as service:
        yield service


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def api(request, tmp_path_factory):
    """A server that many tests share, so each uses names of its own. It has the dataset and model "iris"."""
    folder = tmp_path_factory.mktemp("server")
    limits = {"max_upload_size": "4MiB", "max_predict_size": "2MiB", "max_classes": "10"}
    with Service(_database_url(request, folder), folder, **limits) as service:
        api = service.serve()
        api.upload(DATA / "iris.csv")
        api.train(dataset="iris")
        yield api
