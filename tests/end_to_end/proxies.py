"""A real nginx, and a real PgBouncer."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import make_url

from benchmarks.server import eventually, free_port
from tests.postgres import skip_unless


@contextmanager
def nginx(locations, *, tls=False):
    """Yields its address. Started by root, its workers run as nobody, as they do by default."""
    port = free_port()
    with _folder() as folder:
        if tls:
            pair = ["-subj", "/CN=localhost", "-keyout", "key", "-out", "certificate"]
            command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *pair]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
        listen = " ssl; ssl_certificate certificate; ssl_certificate_key key" if tls else ""
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        paths = "".join(f"{each}_temp_path {each};" for each in kinds)
        (folder / "conf").write_text(
            f"daemon off; pid pid; events {{}} http {{ access_log off; {paths} "
            f"server {{ listen 127.0.0.1:{port}{listen}; {locations} }} }}"
        )
        with _running(port, "nginx", "-p", folder, "-c", "conf", "-e", "stderr"):
            yield f"{'https' if tls else 'http'}://127.0.0.1:{port}"


@contextmanager
def pgbouncer(database_url):
    """Yields the database's URL through a pool in transaction mode, whose servers take turns."""
    url, port = make_url(database_url), free_port()
    with _folder() as folder:
        (folder / "ini").write_text(
            f"[databases]\n* = host={url.host} port={url.port} user={url.username}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
        )
        as_user = ["-u", "nobody"] if os.geteuid() == 0 else []
        with _running(port, "pgbouncer", "-q", *as_user, folder / "ini"):
            yield str(url.set(port=port))


@contextmanager
def _folder():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@contextmanager
def _running(port, program, *arguments):
    found = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")
    skip_unless(found, f"{program} is not installed")

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([found, *arguments]) as process:
        try:
            eventually(is_listening)
            yield
        finally:
            process.terminate()
