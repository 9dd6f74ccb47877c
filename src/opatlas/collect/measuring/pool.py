"""Sharing tasks among workers, and keeping their results until the run is over."""

import contextlib
import queue
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import msgspec

from opatlas.collect.children import cores
from opatlas.collect.measuring.attempts import Attempt
from opatlas.collect.measuring.worker import Event, TaskResult, Worker, WorkerCommand
from opatlas.plumbing.cache import digest
from opatlas.plumbing.errors import OpatlasError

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

    def attempts(self, tasks: Sequence[object]) -> list[Attempt]:
        """The calls of those tasks that are finished."""
        results = filter(None, map(self.read().get, map(digest, tasks)))
        return [attempt for result in results for attempt in result.attempts]

    def add(self, key: str, result: TaskResult) -> None:
        with contextlib.suppress(OSError), self.file.open("ab") as stream:
            stream.write(b"\n" + msgspec.json.encode({key: result}))


class Pool:
    """Runs tasks on parallel workers. A task that fails beside others is retried alone."""

    def __init__(self, program: WorkerCommand, task_count: int, jobs: int | None) -> None:
        is_cpu = program.device.casefold() == "cpu"
        count = jobs or (cores() if is_cpu else min(cores(), _MOST_WORKERS_ON_A_DEVICE))
        self._program = program
        self._workers = [Worker(program) for _ in range(max(1, min(count, task_count)))]
        self._threads = ThreadPoolExecutor(len(self._workers))
        self._idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        self._working: set[Worker] = set()

    def start(self) -> Event:
        """Start the workers that the device admits, and return a report on it and the build."""
        starts = {worker: self._threads.submit(worker.ready) for worker in self._workers}
        started = [worker for worker, start in starts.items() if not start.exception()]
        if not started and len(starts) > 1:
            started = [self._lone_worker()]
        self._working.update(started)
        for worker in started:
            self._idle.put(worker)
        return started[0].ready() if started else starts[self._workers[0]].result()

    def run(
        self, tasks: Sequence[object], journal: Journal | None, progress: Callable[[int, int], None]
    ) -> list[TaskResult]:
        """Run the tasks that the journal lacks, and return all results in the tasks' order."""
        keys = [digest(task) for task in tasks]
        done = journal.read() if journal else {}
        left = {key: task for key, task in zip(keys, tasks, strict=True) if key not in done}

        def finish(key: str, result: TaskResult) -> None:
            done[key] = result
            del left[key]
            if journal and not any(attempt.lacked_resources for attempt in result.attempts):
                journal.add(key, result)
            progress(len(keys) - len(left), len(keys))

        futures = {self._threads.submit(self._run_task, task): key for key, task in left.items()}
        for future in as_completed(futures):
            if not future.result().is_postponed:
                finish(futures[future], future.result())
        if left:
            worker = self._lone_worker()
            for future, key in futures.items():
                if key in left:
                    finish(key, worker.run(left[key], future.result()))
        return [done[key] for key in keys]

    def _run_task(self, task: object) -> TaskResult:
        worker = self._idle.get()
        try:
            if worker in self._working:
                return worker.run(task)
        except OpatlasError:  # the worker cannot restart, perhaps as others hold the device
            self._working.remove(worker)
        finally:
            # Put back even a dead worker if it is the last, or other threads would wait for ever.
            if worker in self._working or not self._working:
                self._idle.put(worker)
        return TaskResult([], is_postponed=True)

    def _lone_worker(self) -> Worker:
        """Replace all workers by a new one, which has the device and the memory to itself."""
        for worker in self._workers:
            worker.close()
        self._workers = [Worker(self._program)]
        return self._workers[0]

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._workers:
            worker.close()
