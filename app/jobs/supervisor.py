"""Keep a worker's job slots running. Each is a process, which keeps its polling out of the API's."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from multiprocessing.process import BaseProcess

import structlog

from app import container
from app.jobs import slot
from app.runtime.processes import CONTEXT
from app.settings import Settings

_STOP_SECONDS = 5


def slots_and_threads(settings: Settings, wanted: int | None) -> tuple[int, int]:
    """How many slots, and the threads of each. By default half of the memory is left for the jobs' data."""
    cores = container.cores()
    fitting = int(min(cores / 2, 4, container.memory_limit() / 2 / max(settings.memory_budget, 1)))
    count = max(fitting, 1) if wanted is None else wanted
    return count, max(cores // max(count, 1), 1)


@contextmanager
def job_slots(settings: Settings, tasks: Mapping[str, str], wanted: int | None) -> Iterator[None]:
    """Run slots, which share the cores equally, until the block ends."""
    count, threads = slots_and_threads(settings, wanted)
    stopping = threading.Event()

    def start() -> BaseProcess:
        process = CONTEXT.Process(target=slot.run, args=(settings, tasks, threads))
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
