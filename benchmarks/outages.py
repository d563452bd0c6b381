"""Make a database hang, as the service sees it."""

import select
import socket
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from sqlalchemy import make_url


class Hanging:
    """Give the service `url`, and the database stops answering inside `hang`.

    SQLite's write lock is held. Postgres is reached through a relay that drops every byte, as in a failover:
    a connection that is open during a hang never answers again.
    """

    def __init__(self, database_url: str) -> None:
        self._target, self.url = make_url(database_url), database_url
        self._hangs, self._is_hanging = 0, False
        if self._target.drivername != "sqlite":
            listener = socket.create_server(("127.0.0.1", 0))
            relayed = self._target.set(host="127.0.0.1", port=listener.getsockname()[1])
            self.url = relayed.render_as_string(hide_password=False)
            threading.Thread(target=self._accept, args=[listener], daemon=True).start()

    @contextmanager
    def hang(self) -> Iterator[None]:
        if self._target.drivername == "sqlite":
            with closing(sqlite3.connect(self._target.database or "", timeout=60)) as connection:
                connection.execute("BEGIN IMMEDIATE")
                yield
            return
        self._is_hanging = True
        try:
            yield
        finally:
            self._hangs, self._is_hanging = self._hangs + 1, False

    def _accept(self, listener: socket.socket) -> None:
        while True:
            threading.Thread(
                target=self._relay, args=[listener.accept()[0], self._hangs], daemon=True
            ).start()

    def _relay(self, client: socket.socket, hangs: int) -> None:
        address = self._target.host, self._target.port or 5432
        with client, suppress(OSError), socket.create_connection(address) as server:
            other = {client: server, server: client}
            for end in other:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            while data := (source := select.select(list(other), [], [])[0][0]).recv(2**16):
                if not self._is_hanging and self._hangs == hangs:
                    other[source].sendall(data)
