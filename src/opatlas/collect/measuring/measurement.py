"""The object through which a source runs its measuring script on a device."""

import contextlib
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

from opatlas.collect.measuring.attempts import FULL_DISK, Attempt, public_words, without_machine
from opatlas.collect.request import Request
from opatlas.model import Catalog, Inspection, Observation, Operator, replace
from opatlas.plumbing.cache import digest, stamp
from opatlas.plumbing.errors import OpatlasError, counted


class Measurement:
    """The calls of one source on one device."""

    def __init__(
        self,
        request: Request,
        device: str,
        *,
        samples: tuple[Path, ...] = (),
        only: frozenset[tuple[str, str]] | None = None,
        sources: Sequence[Request] = (),
        options: Mapping[str, str] | None = None,
        jobs: int | None = None,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> None:
        self.device = device  # the user's spelling, until `run` sets the framework's
        self.samples = samples  # the user's scripts, whose calls are to be replayed
        self.sources = tuple(sources) or (request,)  # every source that this run measures
        self.options = dict(options or {})  # the user's settings for the device
        self.hardware = ""
        self.left_out: dict[str, str] = {}  # by operator: why it is not called
        self.problems: list[str] = []  # the errors of the tasks that ended early
        self.is_interrupted = False  # the user stopped the run, and its results are partial
        self._request = request
        self._finished: Callable[[], list[Attempt]] = list  # reads the running tasks' results
        self._asked = device
        self._only = only  # the keys of the operators to call, if not all
        self._jobs = jobs
        self._progress = progress
        self._cleanup = contextlib.ExitStack()

    @cached_property
    def folder(self) -> Path:
        """The folder for work files, which an interrupted run reuses and `finish` removes."""
        import sqlite3

        request = self._request
        only = self._only and sorted(self._only)
        name = digest(ascii((request.spec, request.base, self._asked, self.samples, only)))
        if request.cache.folder:
            with contextlib.suppress(OSError, sqlite3.Error):
                folder = request.cache.folder / f"measuring-{name[:32]}"
                folder.mkdir(parents=True, exist_ok=True)
                # This lock works on every system, and ends with the process.
                lock = sqlite3.connect(folder / "lock", timeout=0, check_same_thread=False)
                self._cleanup.enter_context(contextlib.closing(lock)).execute("BEGIN EXCLUSIVE")
                return folder
        # Another run has the folder, or it cannot be written.
        return Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="opatlas-")))

    def wanted(self, catalog: Catalog) -> list[Operator]:
        """The operators to measure: all, or those that `--only` selects."""
        return [op for op in catalog.operators if self._only is None or op.key in self._only]

    def leave_out(self, operator: Operator, reason: str) -> None:
        """Record that an operator is skipped on purpose. `reason` follows the word "because"."""
        self.left_out[operator.qualified_name] = reason

    def run(
        self,
        script: Path,
        tasks: Sequence[object],
        *arguments: str,
        package: str,
        seconds: int = 30,
        resumes: bool = True,
    ) -> list[Attempt]:
        """Run `measure(task, attempt)` of a script for each JSON-like task, on all cores.

        A call that runs out of `seconds` or of memory is made again, alone and with more time.
        Unless it `resumes`, no result of an interrupted run is reused.
        """
        # These imports are late so that commands which do not measure start faster.
        from opatlas.collect.measuring.pool import Journal, Pool
        from opatlas.collect.measuring.worker import WorkerCommand
        from opatlas.collect.probe import interpreter

        spec, base, self._finished = self._request.spec, self._request.base, list
        python = interpreter(spec, base)
        program = WorkerCommand(
            python, script, self._asked, arguments, seconds, base, str(spec), package, self.options
        )
        with contextlib.closing(Pool(program, len(tasks), self._jobs)) as pool:
            ready = pool.start()
            self.device, self.hardware = ready.device or self._asked, ready.hardware
            stamps = list(map(stamp, self.samples))
            build = digest(ascii(replace(program, seconds=0)), ready.code, ready.hardware, stamps)
            journal = Journal(self.folder / build[:32]) if resumes else None
            self._finished = partial(journal.attempts, tasks) if journal else list
            results = pool.run(tasks, journal, self._progress)
        self.problems += [public_words(result.problem) for result in results if result.problem]
        attempts = [attempt for result in results for attempt in result.attempts]
        if not (ready.is_proven or any(a.outcome == "ran" and not a.device for a in attempts)):
            self.finish()  # a run after the repair must not resume from these failures
            raise OpatlasError(
                f"Cannot measure `{spec}` on {self.device}: no call ran there, not even the "
                "simplest. Check the device's driver and libraries, and whether it needs --option."
            )
        return self._without_shortages(attempts)

    def _without_shortages(self, attempts: list[Attempt]) -> list[Attempt]:
        """A call that lacked memory or disk space says nothing about its operator."""
        short = [attempt for attempt in attempts if attempt.lacked_resources]
        if full := next((a.message for a in short if FULL_DISK.search(a.message)), ""):
            raise OpatlasError(
                f"Measuring could not write a file: {public_words(full).rstrip('.')}. "
                f"Make room in {self.folder.parent} and in {tempfile.gettempdir()}."
            )
        if lost := [a for a in short if a.operator and not a.device]:
            self._request.report.note(
                f"Left out {counted(len(lost), 'call')} that lacked memory or a free device on "
                f"{self.device}, such as of {lost[0].operator}: {public_words(lost[0].message)}"
            )
        return [replace(a, outcome="invalid") if a.lacked_resources else a for a in attempts]

    def observed(self, catalog: Catalog, found: dict[str, tuple[Observation, ...]]) -> Catalog:
        """The catalog with these observations, in place of earlier ones on this device."""
        wanted = {operator.key for operator in self.wanted(catalog)}

        def with_observations(operator: Operator) -> Operator:
            if operator.key not in wanted or operator.qualified_name not in found:
                return operator
            kept = (seen for seen in operator.observations if seen.device != self.device)
            return replace(operator, observations=(*kept, *found[operator.qualified_name]))

        inspection = self.inspection(catalog)
        others = (seen for seen in catalog.inspected if seen.measured != inspection.measured)
        operators = tuple(map(with_observations, catalog.operators))
        return replace(catalog, operators=operators, inspected=(*others, inspection))

    def inspection(self, catalog: Catalog) -> Inspection:
        """The build that made the calls."""
        first = catalog.inspected[0] if catalog.inspected else Inspection(self._request.spec.kind)
        return Inspection(
            first.framework,
            first.version,
            first.build,
            domains=tuple(sorted({operator.domain for operator in catalog.operators})),
            evidence="measured",
            measured=(self.device,),
            hardware=self.hardware,
            options={key: without_machine(value) for key, value in sorted(self.options.items())},
        )

    def finish(self) -> None:
        """Delete the work files, so that the next run starts afresh. Save the results first."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self._cleanup.close()
