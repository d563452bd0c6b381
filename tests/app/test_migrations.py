import subprocess
import sys

from sqlalchemy import text

from app.settings import Settings
from app.storage import database
from app.storage.migrate import migrate
from tests.samples import ROOT


def test_migrations_match_the_table_definitions(service):
    migrate(Settings(database_url=service.database_url))

    command = [sys.executable, "-m", "alembic", "check"]
    check = subprocess.run(command, env=service.environment, cwd=ROOT, capture_output=True, text=True)
    assert check.returncode == 0, check.stdout + check.stderr


def test_a_database_from_a_newer_release_is_refused(service):
    settings = Settings(database_url=service.database_url)
    migrate(settings)
    with database.connect(settings).begin() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))

    assert service.start("worker").wait(60) == 1
    assert "newer release" in service.log.read_text()
