"""A throwaway Postgres server."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psutil
import psycopg
import pytest

from benchmarks.server import free_port


def skip_unless(found, reason):
    """A developer's machine may lack a program. CI may not."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def find_binaries():
    # Debian keeps the server's programs off the PATH.
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))[-1:], shutil.which("initdb")][0]
    return found and Path(found).resolve().parent


class Postgres:
    def __enter__(self):
        self._folder, self._port = Path(tempfile.mkdtemp()), free_port()
        # Postgres refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run(
            "initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"
        )
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self._port} -k '' -h 127.0.0.1 -F"
        self._run("pg_ctl", "start", "--wait", "--options", options, "--log", self._folder / "log")

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=fast")

    def processes(self):
        postmaster = psutil.Process(int((self._folder / "data/postmaster.pid").read_text().split()[0]))
        return [postmaster, *postmaster.children()]

    def new_database(self, options=""):
        server, name = f"postgresql://postgres@127.0.0.1:{self._port}", f"test_{uuid.uuid4().hex}"
        with psycopg.connect(server, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return f"{server}/{name}"

    def add_user(self, name, password):
        """Unlike postgres, it must give its password."""
        rules = self._folder / "data/pg_hba.conf"
        rules.write_text(f"host all {name} 127.0.0.1/32 scram-sha-256\n{rules.read_text()}")
        with psycopg.connect(f"postgresql://postgres@127.0.0.1:{self._port}", autocommit=True) as connection:
            connection.execute(f"CREATE ROLE {name} LOGIN SUPERUSER PASSWORD '{password}'")
            connection.execute("SELECT pg_reload_conf()")

    def copy_by_dump(self, url):
        """A new database, restored from a backup as the manual says."""
        copy, programs = self.new_database(), find_binaries()
        backup = subprocess.check_output([programs / "pg_dump", "--format=custom", url])
        subprocess.run([programs / "pg_restore", "--no-owner", "--dbname", copy], input=backup, check=True)
        return copy

    def _run(self, program, *arguments):
        command = [find_binaries() / program, *arguments, "--pgdata", self._folder / "data"]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)
