"""Keep a worker's job slots running. Each is a process, which keeps its polling out of the API's."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from multiprocessing.process import BaseProcess

import structlog
from joblib import cpu_count

from app.jobs import slot
from app.runtime.processes import CONTEXT
from app.settings import Settings

_STOP_SECONDS = 5


@contextmanager
def job_slots(settings: Settings, tasks: Mapping[str, str], wanted: int | None) -> Iterator[None]:
    """Run slots, which share the cores equally, until the block ends."""
    count = min(max(cpu_count() // 2, 1), 4) if wanted is None else wanted
    stopping = threading.Event()

    def start() -> BaseProcess:
        process = CONTEXT.Process(target=slot.run, args=(settings, tasks, max(cpu_count() // count, 1)))
        process.start()
        return process

    def supervise() -> None:
        processes = [start() for _ in range(count)]
        while not stopping.wait(1):
            for place, process in enumerate(processes):
                if not process.is_alive():
                    structlog.get_logger().warning("Restarting a job slot", exit_code=process.exitcode)
                    processes[place] = start()
        for process in processes:
            process.terminate()
        for process in processes:
            process.join(_STOP_SECONDS)
            process.kill()

    supervisor = threading.Thread(target=supervise)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()
