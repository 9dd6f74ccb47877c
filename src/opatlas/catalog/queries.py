"""What `opatlas support` and `opatlas check-model` answer. `opatlas` exports these names."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from msgspec.structs import asdict

from opatlas.catalog.builds import choose
from opatlas.catalog.reference import Reference
from opatlas.catalog.support import Support
from opatlas.catalog.support.question import Answer, ask
from opatlas.catalog.support.spelling import find_version
from opatlas.model import Version

if TYPE_CHECKING:
    from opatlas.catalog.support.check_model import Outcome

_with_hidden: WeakKeyDictionary[Reference, Support] = WeakKeyDictionary()


class Answers(Answer, frozen=True, kw_only=True):
    """The answer that stands for all, and one for each device and overload."""

    operator: str
    domain: str
    answers: list[Answer]


def support(
    reference: Reference,
    name: str,
    device: str | Sequence[str] = "",
    *,
    version: Version | None = None,
    types: str | Sequence[str] | Mapping[str, str] = (),
) -> Answers:
    """Whether an operator runs. `types` is the data type, or types by parameter."""
    number = None if version is None else find_version(str(version))
    match = reference.choose(name)
    operator = reference.by_key[match.key].operator
    if isinstance(types, Mapping):
        types = [f"{parameter}={kind}" for parameter, kind in types.items()]
    words = [types] if isinstance(types, str) else types
    number = match.version if number is None else number
    answers = ask(reference.support, operator, _listed(device), number, words, match.overload)
    if answers[0].status == "invalid" and name != operator.name:
        # A function may pick its operator by the type, as `tf.abs` does `ComplexAbs`.
        for other in (entry.operator for entry in reference.candidates(name)):
            if other is not operator and other.domain == operator.domain:
                found = ask(reference.support, other, _listed(device), number, words)
                if found[0].status != "invalid":
                    operator, answers = other, found
                    break
    top = asdict(answers[0])
    return Answers(**top, operator=operator.name, domain=operator.domain, answers=answers)


def check_model(
    reference: Reference, model: str | os.PathLike[str], device: str | Sequence[str]
) -> "Outcome":
    """Whether a model runs. Several devices are tried in order, as a runtime would."""
    from opatlas.catalog.support.check_model import check_model

    if reference not in _with_hidden:  # a model may use operators that have no page
        _with_hidden[reference] = Support(choose(reference.collected[0]))
    return check_model(os.fspath(model), _with_hidden[reference], _listed(device))


def _listed(device: str | Sequence[str]) -> str:
    return device if isinstance(device, str) else ",".join(device)
