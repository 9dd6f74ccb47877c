"""What `opatlas support` and `opatlas check-model` answer. `opatlas` exports these names."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from msgspec.structs import asdict, replace

from opatlas.catalog.history import History
from opatlas.catalog.reference import Reference
from opatlas.catalog.release_answers import ReleaseAnswer, answering_release, by_release, runs_since
from opatlas.catalog.support import Support
from opatlas.catalog.support.question import Answer, ask
from opatlas.catalog.support.spelling import BadQuestion, find_version
from opatlas.model import Release, Version

if TYPE_CHECKING:
    from opatlas.catalog.support.check_model import Outcome

_with_hidden: WeakKeyDictionary[Reference, History] = WeakKeyDictionary()


class Answers(Answer, frozen=True, kw_only=True):
    """The overall answer, and one for each device and overload."""

    operator: str
    domain: str
    answers: list[Answer]
    release: Release | None = None  # the release that the overall answer is for
    since: Release | None = None  # it runs in this release and in every later known one
    releases: tuple[ReleaseAnswer, ...] = ()  # oldest first; none unless several are known


def support(
    reference: Reference,
    name: str,
    device: str | Sequence[str] = "",
    *,
    version: Version | None = None,
    types: str | Sequence[str] | Mapping[str, str] = (),
    release: str = "",
) -> Answers:
    """Whether an operator runs. `types` is the data type, or types by parameter."""
    # The name may have an overload that only the requested release has.
    match = (reference if reference.candidates(name) else reference.at(release)).choose(name)
    number = match.version if version is None else find_version(str(version))
    if isinstance(types, Mapping):
        types = [f"{parameter}={kind}" for parameter, kind in types.items()]
    words = [types] if isinstance(types, str) else types
    devices, release, setup = reference.history.select(_listed(device), release)
    chosen = reference.history.at(release, setup) if release or setup else reference.support
    key, overload = match.key, match.overload
    answers = ask(chosen, chosen.operators[key], devices, number, words, overload)
    if answers[0].status == "invalid" and name != key[1]:
        # A function may pick its operator by the type, as `tf.abs` does `ComplexAbs`.
        for other in (entry.operator.key for entry in reference.candidates(name)):
            if other != key and other[0] == key[0]:
                found = ask(chosen, chosen.operators[other], devices, number, words)
                if found[0].status != "invalid":
                    key, overload, answers = other, None, found
                    break
    top = answers[0]

    def answer_of(other: Support) -> Answer:
        place = devices if len({each.device for each in answers}) == 1 else top.device
        try:
            return ask(other, other.operators[key], place or top.device, number, words, overload)[0]
        except BadQuestion as error:  # a type parameter may be new
            return replace(top, status="invalid", reason=error.problem)

    releases: tuple[ReleaseAnswer, ...] = ()
    if reference.has_history:
        releases = by_release(reference.history, key[0], top.device, answer_of, setup)
    return Answers(
        **asdict(top),
        operator=key[1],
        domain=key[0],
        answers=answers,
        release=answering_release(chosen, [key[0]], top.device),
        since=runs_since(releases),
        releases=releases,
    )


def check_model(
    reference: Reference,
    model: str | os.PathLike[str],
    device: str | Sequence[str],
    *,
    release: str = "",
) -> "Outcome":
    """Whether a model runs. Several devices are tried in order, as a runtime would."""
    from opatlas.catalog.model_releases import check_releases

    if reference not in _with_hidden:  # a model may use operators that have no page
        _with_hidden[reference] = History(Support(reference.collected[0]))
    return check_releases(os.fspath(model), _with_hidden[reference], _listed(device), release)


def _listed(device: str | Sequence[str]) -> str:
    return device if isinstance(device, str) else ",".join(device)
