"""Sharing tasks among workers, and keeping their results until the run is over."""

import contextlib
import os
import queue
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import msgspec

from opatlas.collect.measuring.worker import Event, TaskResult, Worker, WorkerCommand
from opatlas.plumbing.cache import digest

_MOST_WORKERS_ON_A_DEVICE = 8  # each worker takes some of the device's memory


class Journal:
    """A file with the results of finished tasks, from which an interrupted run resumes."""

    def __init__(self, file: Path) -> None:
        self.file = file

    def read(self) -> dict[str, TaskResult]:
        done: dict[str, TaskResult] = {}
        with contextlib.suppress(OSError):
            for line in self.file.read_bytes().split(b"\n"):
                with contextlib.suppress(msgspec.DecodeError):  # the last line may be incomplete
                    done.update(msgspec.json.decode(line, type=dict[str, TaskResult]))
        return done

    def add(self, key: str, result: TaskResult) -> None:
        with contextlib.suppress(OSError), self.file.open("ab") as stream:
            stream.write(b"\n" + msgspec.json.encode({key: result}))


class Pool:
    def __init__(self, program: WorkerCommand, task_count: int) -> None:
        count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        if program.device.casefold() != "cpu":
            count = min(count or 1, _MOST_WORKERS_ON_A_DEVICE)
        self._workers = [Worker(program) for _ in range(max(1, min(count or 1, task_count)))]
        self._threads = ThreadPoolExecutor(len(self._workers))

    def start(self) -> Event:
        """Start all workers, and return the first one's report on the device and the build."""
        reports = list(self._threads.map(Worker.ready, self._workers))
        return reports[0]

    def run(
        self, tasks: Sequence[object], journal: Journal, progress: Callable[[int, int], None]
    ) -> list[TaskResult]:
        """Run the tasks that the journal lacks, and return all results in the tasks' order."""
        idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        for worker in self._workers:
            idle.put(worker)

        def run_task(task: object) -> TaskResult:
            worker = idle.get()
            try:
                return worker.run(task)
            finally:
                idle.put(worker)

        keys = [digest(task) for task in tasks]
        done = journal.read()
        left = {key: task for key, task in zip(keys, tasks, strict=True) if key not in done}
        futures = {self._threads.submit(run_task, task): key for key, task in left.items()}
        for count, future in enumerate(as_completed(futures), len(keys) - len(left) + 1):
            done[futures[future]] = future.result()
            journal.add(futures[future], future.result())
            progress(count, len(keys))
        return [done[key] for key in keys]

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._workers:
            worker.close()
