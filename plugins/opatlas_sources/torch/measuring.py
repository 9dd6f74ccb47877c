"""Measuring PyTorch: record samples, then replay them. The calls are made by `calls/worker.py`."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from opatlas import OpatlasError
from opatlas.collect import Attempt, BackendMeasurement, Measurement, Request, shown
from opatlas.model import Catalog, Operator, canonical_type, replace
from opatlas_sources.torch.side_effects import TOUCHES, has_side_effects

_SHARES = 60
_SCRIPT_SECONDS = 3600
# Operators whose names differ only by these affixes take similar arguments, and share samples.
_AFFIXES = re.compile(
    r"^_*(foreach_|special_|linalg_|native_|sparse_|unsafe_|(?<=__)i)?"
    r"|(_copy|_functional|_backward|_forward|_with_indices|_ex)?_*$"
)


class TorchMeasurement:
    script = Path(__file__).with_name("calls") / "worker.py"

    def __init__(
        self, request: Request, measurement: Measurement, targets: list[tuple[str, ...]]
    ) -> None:
        """`targets` has the probe's arguments for each library that must be loaded."""
        self._request = request
        self._measurement = measurement
        self._arguments = str(measurement.folder), json.dumps(targets)

    def attempts(self, catalog: Catalog) -> list[Attempt]:
        operators, wanted = [], self._measurement.wanted(catalog)
        for operator in wanted:
            if has_side_effects(operator):
                self._measurement.leave_out(operator, TOUCHES)
            elif operator.schemas:
                operators.append(operator)
        is_all = len(wanted) == len(catalog.operators)
        recorded = [*self._record_scripts(), *self._record_shipped(operators, is_all)]
        files = _files_by_stem(recorded)
        tasks = [
            {"overloads": _overloads(op), "files": files.get(_stem(op.domain, op.name), {})}
            for op in operators
        ]
        attempts = self._replay(tasks)
        stopped = {a.operator for a in attempts if a.value and "touches" in a.value}
        for operator in operators:
            if operator.qualified_name in stopped:
                self._measurement.leave_out(operator, TOUCHES)
        # Guessed arguments may be invalid, so their crashes are dropped.
        guessed = {a.call for a in attempts if a.value and a.value.get("is_guess")}
        descriptions = {a.call: a for a in attempts if a.fully_described}
        return [
            _completed(a, descriptions.get(a.call, a))
            for a in attempts
            if a.operator not in stopped and not (a.outcome == "crashed" and a.call in guessed)
        ]

    def _replay(self, tasks: list[dict[str, Any]]) -> list[Attempt]:
        return self._run("replay", tasks)

    def _run(self, stage: str, tasks: Sequence[object], **settings: Any) -> list[Attempt]:
        return self._measurement.run(
            self.script, tasks, stage, *self._arguments, package="torch", **settings
        )

    def _record_scripts(self) -> Iterator[Attempt]:
        for number, script in enumerate(self._measurement.samples):
            # Each script gets its own run, and so a fresh process. What it reads may have changed.
            task = {"script": str(script), "file": f"script-{number}"}
            (attempt,) = self._run("script", [task], seconds=_SCRIPT_SECONDS, resumes=False)
            failure = attempt.value["failure"] if attempt.value else attempt.message
            failure = failure.strip().partition("\n")[0].rstrip(".")
            if failure and not failure.endswith("TESTS_FAILED"):
                raise OpatlasError(
                    f"The samples of {shown(script)} could not be recorded: {failure}. "
                    "Fix it, so that it runs in the framework's interpreter."
                )
            if failure:
                self._request.report.warn(
                    f"Some tests of {shown(script)} failed. The calls that they made are used."
                )
            if not attempt.value["overloads"]:
                self._request.report.warn(f"{shown(script)} called no operator of PyTorch.")
            yield attempt

    def _record_shipped(self, operators: list[Operator], is_all: bool) -> list[Attempt]:
        builtin = [operator for operator in operators if operator.domain == "aten"]
        if not builtin:
            return []
        # With `--only`, recording is limited to the samples whose names resemble the operators'.
        names = " ".join(" ".join((op.name, *op.aliases)) for op in builtin).lower()
        words = {word[:4] for word in re.findall("[a-z]+", names)} - {"torc", "tens", "nn", "func"}
        task = {"shares": _SHARES, "words": [] if is_all else sorted(words)}
        attempts = self._run("shipped", [{**task, "share": n} for n in range(_SHARES)])
        if attempts and (cause := attempts[0].value["missing"]):
            self._request.report.note(
                f"PyTorch's own sample inputs could not be loaded ({cause}), so samples are made "
                "from the schemas and fewer operators are measured."
            )
        return attempts


class TorchBackendMeasurement(TorchMeasurement):
    """The same samples, exported and handed to a backend."""

    script = TorchMeasurement.script.with_name("backend_worker.py")
    _measurement: BackendMeasurement

    def attempts(self, catalog: Catalog) -> list[Attempt]:
        self._measurement.survey(self.script, {}, "replay", *self._arguments)
        return super().attempts(catalog)

    def _replay(self, tasks: list[dict[str, Any]]) -> list[Attempt]:
        return self._measurement.run_rounds(self.script, tasks, "replay", *self._arguments)


def _stem(domain: str, name: str) -> tuple[str, str]:
    return domain, _AFFIXES.sub("", name)


def _files_by_stem(recorded: Iterable[Attempt]) -> dict[tuple[str, str], dict[str, list[str]]]:
    """For each family of operators, the files that hold samples of each of its overloads."""
    found: dict[tuple[str, str], dict[str, list[str]]] = {}
    for attempt in recorded:
        for overload in (attempt.value or {}).get("overloads", ()):
            domain, _, name = overload.partition(".")[0].partition("::")
            family = found.setdefault(_stem(domain, name), {})
            family.setdefault(overload, []).append(attempt.value["file"])
    return found


def _overloads(operator: Operator) -> list[str]:
    names = (f"{operator.domain}::{operator.name}.{s.overload}" for s in operator.current)
    return [name.removesuffix(".") for name in names]


def _completed(attempt: Attempt, description: Attempt) -> Attempt:
    """An attempt with our names for its types, and with the conditions of its sample."""
    return replace(
        attempt,
        types={name: canonical_type(kind) for name, kind in attempt.types.items()},
        conditions=description.conditions,
        defaults=description.defaults,
        fully_described=True,
    )
