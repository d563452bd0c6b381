"""Child processes that start at once, and cannot outlive their parent."""

import gc
import multiprocessing
import os
import resource
import signal
import threading
from multiprocessing import forkserver

from app.runtime import logs
from app.settings import Settings

CONTEXT = multiprocessing.get_context("forkserver")


def warm_up(*modules: str) -> None:
    """Import `modules` once, in the background, in the process from which the others are forked."""
    CONTEXT.set_forkserver_preload(["app.runtime.template", *modules])
    forkserver.ensure_running()


def keep_imports() -> None:
    """Collect garbage from now on, but not among the libraries' objects, which live for good.

    Each full collection would otherwise take 50 ms, and copy the pages that forked processes share.
    """
    gc.freeze()
    gc.enable()


def follow_parent() -> None:
    """Leave Ctrl-C to the parent, and die at once if it does.

    Ignoring the signal is not enough, since OSQP installs a handler of its own while it solves. So it is
    blocked too, which a slot's compute processes inherit with all their threads.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def work_in_background(settings: Settings) -> None:
    """Set up a process that does heavy work on users' data, and that its parent kills when it sees fit."""
    follow_parent()
    keep_imports()
    # A signal to the whole group is the parent's to act on: it lets a request finish, or hands a job back.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.nice(19)
    # A native library may crash, and a core dump would leave the data on disk.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    logs.configure(settings, silence_native_output=True)
    keep_freed_memory()


def keep_freed_memory() -> None:
    """Once it has freed a block this large, glibc keeps smaller ones for reuse.

    Otherwise each request's arrays would be fresh pages, and the faults would cost as much as the model.
    """
    bytes(24 * 2**20)
