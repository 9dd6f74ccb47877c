"""One question, put to each release."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from opatlas.catalog.history import History, Series, since
from opatlas.catalog.support import Status, Support
from opatlas.catalog.support.question import Answer, Combination
from opatlas.catalog.support.verdict import RUNS
from opatlas.model import Inspection, Release


class ReleaseAnswer(Struct, frozen=True):
    framework: str
    version: Release
    status: Status
    reason: str
    combinations: Sequence[Combination] = ()  # the types that run, if none were asked for


def by_release(
    history: History, domain: str, device: str, answer: Callable[[Support], Answer], setup: str = ""
) -> tuple[ReleaseAnswer, ...]:
    """Call `answer` for each release that knows the device, oldest first, if there are several."""
    found = []
    for release in history.releases([domain], device):
        said = answer(history.at(release, setup))
        build = history.builds(domain, device)[release][0]
        name = build.library or build.framework
        found.append(ReleaseAnswer(name, release, said.status, said.reason, said.combinations))
    return tuple(found)


def series(answers: Iterable[ReleaseAnswer]) -> Series:
    return [(a.version, None if a.status == "unknown" else a.status in RUNS) for a in answers]


def runs_since(answers: Iterable[ReleaseAnswer]) -> Release | None:
    """The release from which on every known release says yes."""
    start = since(series(answers), ())
    return start.release if start else None


def answering_build(support: Support, domains: Iterable[str], device: str) -> Inspection | None:
    """The build that answers for a device, if its release is known."""
    builds = [run.build for domain in domains for run in support.inspected.runtimes(domain)]
    own = [build for build in builds if device in build.known_devices]
    partial = [
        build for build in builds if build.library or not (own or build.devices or build.opsets)
    ]
    return next((build for build in own + partial if build.version), None)


def answering_release(support: Support, domains: Iterable[str], device: str) -> Release | None:
    build = answering_build(support, domains, device)
    return build.version if build else None
