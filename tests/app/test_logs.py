import json
import subprocess
import sys

import pytest

FAILING = """
import logging, structlog
from sqlalchemy import text
from app.storage import database
from app.runtime import logs
from app.settings import Settings

settings = Settings(database_url="sqlite:///db", log_level="{level}")
logs.configure(settings)
try:
    database.connect(settings).connect().execute(text("SELECT secret FROM nowhere"))
except Exception:
    structlog.get_logger().exception("Ours")
    logging.getLogger("library").exception("A library's")
"""


@pytest.mark.parametrize("level", ["info", "debug"])
def test_an_unexpected_error_is_named_but_its_sql_and_traceback_need_debug(tmp_path, level):
    command = [sys.executable, "-c", FAILING.format(level=level)]
    lines = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr.splitlines()[-2:]

    assert [json.loads(line)["event"] for line in lines] == ["Ours", "A library's"]
    for line in lines:
        assert "OperationalError" in line
        assert ("SELECT secret" in line, "Traceback" in line) == (level == "debug",) * 2


TALKATIVE = """
import logging, os, threading, warnings
from app.runtime import logs
from app.settings import Settings

def fail():
    raise ValueError("private")

logs.configure(Settings(), silence_native_output=True)
logging.getLogger("library").warning("Bad cell %s\\nin this query", "private")
warnings.warn("private")
os.write(2, b"private, from C")
thread = threading.Thread(target=fail)
thread.start()
thread.join()
fail()
"""


def test_whatever_a_library_writes_is_json_and_has_no_values():
    written = subprocess.run([sys.executable, "-c", TALKATIVE], capture_output=True, text=True).stderr

    events = [json.loads(line)["event"] for line in written.splitlines()]
    assert events == ["Bad cell %s", "<string>:11: UserWarning", "Uncaught error", "Uncaught error"]
    assert "private" not in written
