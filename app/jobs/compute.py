"""The process in which a slot's jobs run. It stays warm, it can be killed, and its crash harms nothing."""

import json
import math
import os
import signal
import time
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pkgutil import resolve_name

from threadpoolctl import threadpool_limits

from app.jobs import tasks
from app.jobs.queue import Queue, Step
from app.runtime import logs
from app.runtime.processes import CONTEXT, follow_parent
from app.settings import Settings
from app.storage import database
from core.resources import memory_budget

_READY = b"ready"


class Compute:
    _pipe: Connection
    _process: BaseProcess
    _ready_at: float
    is_busy: bool

    def __init__(self, settings: Settings, tasks: Mapping[str, str], threads: int) -> None:
        self._arguments = settings, tasks, threads
        self._spawn()

    def start(self, step: Step) -> None:
        if not self._process.is_alive():
            self.restart()
        self.is_busy, self._started_at = True, time.monotonic()
        with suppress(OSError):
            self._pipe.send_bytes(json.dumps(step).encode())

    def wait(self, seconds: float) -> bool:
        """Whether the process is done with its job, or dead."""
        if not self._pipe.poll(seconds):
            return False
        try:
            if self._pipe.recv_bytes() == _READY:
                self._ready_at = time.monotonic()
                return self.wait(seconds)
            self.is_busy = False
        except (EOFError, OSError):
            self.restart()
        return True

    @property
    def busy_seconds(self) -> float:
        """How long its step has run. The time that the process took to start is not the step's."""
        return time.monotonic() - max(self._started_at, self._ready_at)

    def restart(self) -> None:
        self.kill()
        self._spawn()

    def kill(self) -> None:
        self._process.kill()
        self._process.join()

    def _spawn(self) -> None:
        self.is_busy, self._ready_at = False, math.inf
        self._pipe, far_end = CONTEXT.Pipe()
        self._process = CONTEXT.Process(target=_serve, args=(far_end, *self._arguments))
        self._process.start()
        far_end.close()


def _serve(pipe: Connection, settings: Settings, names: Mapping[str, str], threads: int) -> None:
    follow_parent()
    # A signal to the whole group is the slot's to act on: it hands the job back, where dying would count.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.nice(19)
    logs.configure(settings)
    by_kind = {kind: resolve_name(name) for kind, name in names.items()}
    engine = database.connect(settings)
    sessions, queue = database.open_sessions(engine), Queue(engine, settings)
    with threadpool_limits(threads), memory_budget(settings.memory_budget), suppress(EOFError):
        pipe.send_bytes(_READY)
        while True:
            tasks.run(sessions, queue, by_kind, Step(*json.loads(pipe.recv_bytes())))
            pipe.send_bytes(b"")
