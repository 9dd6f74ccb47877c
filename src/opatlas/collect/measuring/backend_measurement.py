"""Measuring a backend: a short survey first, and then the operators, in rounds of types."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from opatlas.collect.measuring.attempts import Attempt, public_words
from opatlas.collect.measuring.backend import ROUNDS, BackendChoice, BuiltInBackend, find_backend
from opatlas.collect.measuring.measurement import Measurement
from opatlas.collect.request import Request, Source
from opatlas.model import Catalog, Inspection, Operator, Opset, replace
from opatlas.plumbing.errors import OpatlasError

_SECONDS = 120  # a compiler may take long for one model
_QUICK, _SECONDS_IF_QUICK = 0.1, 15  # a backend that adds within 0.1 s has hung much sooner


class BackendSource(Source):
    """A source whose operators can be handed to a backend."""

    backends: ClassVar[Mapping[str, BuiltInBackend]] = {}
    takes_commands: ClassVar[bool] = False  # true if models are files, which `--command` needs

    @abstractmethod
    def measure_backend(
        self, request: Request, catalog: Catalog, measurement: "BackendMeasurement"
    ) -> list[Attempt]:
        """Call `measurement.survey`, and then `measurement.run_rounds`."""


class BackendMeasurement(Measurement):
    """Measures a backend. The measuring script gets that backend as its first argument."""

    def __init__(self, choice: BackendChoice, request: Request, device: str, **more: Any) -> None:
        source = request.source
        assert isinstance(source, BackendSource)
        if choice.command and not source.takes_commands:
            raise OpatlasError(f"`{request.spec}` has no model files for --command. Use --backend.")
        self.backend = find_backend(choice, source.backends)
        super().__init__(request, device or self.backend.device, **more)
        self.opsets: tuple[Opset, ...] = ()  # the newest opsets that the backend loads, if known
        self.computes_in: dict[str, str] = {}
        self._rounds = ROUNDS.index(choice.types) + 1
        self._surveyed: list[Attempt] = []
        self._version = ""
        self._seconds = _SECONDS
        self._package = source.package

    def wanted(self, catalog: Catalog) -> list[Operator]:
        """The operators to measure, the most important first."""
        own = (device for build in catalog.inspected for device in build.devices)
        if self.device.casefold() in map(str.casefold, own):
            raise OpatlasError(
                f"{self.device} is a device of `{self._request.spec}` itself. "
                "Give the backend's column another name with --device."
            )
        ranks = {tier: rank for rank, tier in enumerate(catalog.tiers)}
        return sorted(super().wanted(catalog), key=lambda operator: ranks.get(operator.tier, 0))

    def survey(self, script: Path, task: dict[str, Any], *arguments: str) -> list[Attempt]:
        """Try the simplest models, with a task that has the key "survey"."""
        self._surveyed = self.run(script, [{**task, "survey": True}], *arguments, resumes=False)
        for value in (attempt.value or {} for attempt in self._surveyed):
            self._version = value.get("version", self._version)
            self.computes_in |= value.get("computes_in", {})
            if value.get("seconds", _QUICK) < _QUICK:
                self._seconds = _SECONDS_IF_QUICK
        if failure := self._sole_failure([]):
            self._request.report.warn(f"{self.device} did not take a model of one Add: {failure}")
        return self._surveyed

    def run_rounds(
        self, script: Path, tasks: Sequence[dict[str, Any]], *arguments: str
    ) -> list[Attempt]:
        """Run each task once for each "round". After an interruption, return what is done."""
        rounds = [
            {**task, "round": number, "computes_in": self.computes_in}
            for number in range(self._rounds)
            for task in tasks
        ]
        try:
            attempts = self.run(script, rounds, *arguments, seconds=self._seconds)
        except KeyboardInterrupt:
            if not (attempts := self._without_shortages(self._finished())):
                raise
            self.is_interrupted = True
        if failure := self._sole_failure(attempts):
            self.finish()  # a run after the repair must not resume from these failures
            raise OpatlasError(
                f"{self.device} took no model at all, so nothing was written. Check that it works. "
                f"Its first error was: {failure}"
            )
        # What failed in the framework itself says nothing about the backend.
        return [attempt for attempt in attempts if not (attempt.device and attempt.message)]

    def inspection(self, catalog: Catalog) -> Inspection:
        host = super().inspection(catalog)
        return replace(
            host,
            version=self._version,
            build=host.name,
            library=self.backend.library,
            opsets=self.opsets,
            is_backend=True,
            computes_in=self.computes_in,
        )

    def run(
        self, script: Path, tasks: Sequence[object], *arguments: str, **settings: Any
    ) -> list[Attempt]:
        backend = replace(self.backend, temporary=str(self.folder / "temporary"))
        settings = {"package": self._package, "seconds": _SECONDS, **settings}
        described = msgspec.json.encode(backend).decode()
        return super().run(script, tasks, described, *arguments, **settings)

    def _sole_failure(self, attempts: list[Attempt]) -> str:
        """The first error, if no model ran. A broken driver would otherwise read as all "no"."""
        own = [a for a in (*self._surveyed, *attempts) if not a.device and a.outcome != "invalid"]
        if not own or any(attempt.outcome == "ran" for attempt in own):
            return ""
        return public_words(own[0].message)
