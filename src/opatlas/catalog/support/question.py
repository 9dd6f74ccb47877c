"""A question as a person types it, and its answer."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from opatlas.catalog.support.alternatives import alternatives
from opatlas.catalog.support.axes import OTHER_TYPES, containers, fixed_type, parameters_by_name
from opatlas.catalog.support.coverage import cover
from opatlas.catalog.support.reasons import Why
from opatlas.catalog.support.specification import Forbidden, is_concrete, overloads
from opatlas.catalog.support.spelling import BadQuestion, find_device, find_type, split_devices
from opatlas.catalog.support.summary import best_overload, ordinary_overload
from opatlas.catalog.support.support import Support
from opatlas.catalog.support.target import Target
from opatlas.catalog.support.verdict import Limit, Result, Status, Verdict
from opatlas.model import Evidence, Operator, Schema, Version, replace, version_key
from opatlas.plumbing.errors import OpatlasError, suggest


class Combination(Struct, frozen=True):
    types: dict[str, tuple[str, ...]]
    status: Status
    caveat: str
    evidence: Evidence
    result: Literal["agrees", "differs"] | None = None


class Answer(Struct, frozen=True):
    """For one device and overload. With types left open, `status` is the best that any get."""

    device: str
    overload: str
    version: Version | None
    types: dict[str, str]
    status: Status
    reason: str
    evidence: Evidence = ""
    caveat: str = ""
    partial: bool = False  # some of the types left open, or some calls in these types, do not run
    combinations: tuple[Combination, ...] = ()
    alternatives: tuple[str, ...] = ()
    result: Literal["agrees", "differs"] | None = None  # `None` if it was not compared
    only_extreme_inputs: bool = False  # ordinary inputs give the right result


def ask(
    support: Support,
    operator: Operator,
    device: str = "",
    version: Version | None = None,
    types: Iterable[str] = (),
    overload: str | None = None,
) -> list[Answer]:
    """`device` may list several. `types` are `NAME=TYPE`, or a bare type for the data type.

    The first answer is the overall one: it is for the overload that an ordinary call reaches, on a
    device that says no if there is one. Each other device's answers also begin with that overload.
    """
    pairs = [text.rpartition("=") for text in types]
    asked = [(name.strip(), find_type(support, kind)) for name, _, kind in pairs]
    known = support.inspected.devices_of(operator) or support.inspected.devices or ["CPU"]
    words = [device] if device in known else split_devices(device) if device else known
    names = overloads(operator) if overload is None else [overload]
    ordinary = ordinary_overload(support, operator)
    answers: list[Answer] = []
    leading = []
    for name, engine in dict.fromkeys(find_device(support, word) for word in words):
        targets = [Target(support, operator, name, version, each, engine) for each in names]
        found = _answers(support, targets, asked)
        if version is None and (tried := _tried_version(targets[0])) is not None:
            targets = [Target(support, operator, name, tried, each, engine) for each in names]
            then = _answers(support, targets, asked)
            # Name the measured version only if the newest version, which pages show, has the same
            # answer.
            found = then if _gist(then) == _gist(found) else found
        leading.append(best_overload([p for p in found if p[0].overload == ordinary] or found))
        answers += sorted((answer for answer, _ in found), key=lambda a: a is not leading[-1][0])
    against = [pair for pair in leading if pair[1].is_refusal or pair[1].status == "fallback"]
    differing = [pair for pair in leading if pair[1].result.differs]
    top, _ = best_overload(against or differing or leading)
    return [top, *(answer for answer in answers if answer is not top)]


def _tried_version(target: Target) -> Version | None:
    """The newest version that was measured, if the runtime does not say what it loads."""
    if not target.measured or (target.runtime and target.runtime.ceiling):
        return None
    return max((call.version for call in target.measured.calls), key=version_key)


def _gist(found: list[tuple[Answer, Verdict]]) -> list[object]:
    return [(answer.status, answer.evidence, answer.caveat, answer.result) for answer, _ in found]


def _answers(
    support: Support, targets: list[Target], asked: list[tuple[str, str]]
) -> list[tuple[Answer, Verdict]]:
    """Skip overloads that lack a requested type parameter."""
    found, errors = [], []
    for target in targets:
        try:
            found.append(_answer(support, target, asked))
        except OpatlasError as error:
            errors.append(error)
    if not found:
        raise errors[0]
    return found


def _bound(target: Target, asked: list[tuple[str, str]]) -> dict[str, str]:
    operator = target.operator
    schema = target.schema or operator.schemas[0]
    axes = target.support.axes(operator, schema)
    formals = (*schema.outputs, *schema.inputs)
    names = {name: name for call in operator.observations for name in call.types}
    names |= parameters_by_name(schema, axes)
    folded = {name.casefold(): parameter for name, parameter in names.items()}
    if len(axes) == 1 or not schema.type_constraints:
        folded.setdefault("t", folded[""])
    only = "" if axes else fixed_type(operator, schema)
    is_typed = only or any(kernel.types_known for kernel in operator.implementations)
    typed = (f for f in formals if f.type not in axes and (is_typed or is_concrete(f.type)))
    fixed = {formal.name.casefold(): formal for formal in typed if formal.type}
    if only:
        main = next(formal for formal in (*schema.inputs, *schema.outputs) if formal.type)
        fixed = {"t": main} | fixed | {"": main}
    types: dict[str, str] = {}
    held = containers(axes.get(folded[""], ()))
    for name, word in asked:
        kind = word if name else held.get(word, word)
        if not name and _is_fixed_data(schema, folded[""], axes.get(folded[""], ()), kind):
            continue
        parameter = names.get(name) or folded.get(name.casefold())
        first = next(iter(axes), "")
        if not name and kind in axes.get(first, ()) and len(axes[first]) > 1:
            # RandomUniform's data cannot be int32, but the shape that comes before it can.
            parameter = parameter if {kind, OTHER_TYPES} & {*axes[folded[""]]} else first
        if (only or parameter is None) and (formal := fixed.get(name.casefold())):
            if kind != formal.type:
                raise Forbidden(f"{formal.name} must be {formal.type}, not {kind}")
            continue
        if parameter is None and (axes or is_typed):
            has = f"Its type parameters are {', '.join(axes)}." if axes else "Its types are fixed."
            raise BadQuestion(
                f"the operator {operator.name} has no type parameter `{name}`",
                f"{suggest(name, axes)} {has}",
            )
        parameter = name if parameter is None else parameter
        if types.setdefault(parameter, kind) != kind:
            raise BadQuestion(f"`{parameter}` is given two types", " Give it one.")
    return types


def _is_fixed_data(schema: Schema, parameter: str, allowed: Sequence[str], kind: str) -> bool:
    """Whether `kind` is the first input's fixed type, as bool is for TensorFlow's `All`."""
    if not (allowed and schema.inputs) or schema.inputs[0].type != kind or kind in allowed:
        return False
    is_output = all(formal.type != parameter for formal in schema.inputs)
    return is_output or {*allowed} <= {"int32", "int64"}


def _answer(
    support: Support, target: Target, asked: list[tuple[str, str]]
) -> tuple[Answer, Verdict]:
    try:
        types = _bound(target, asked)
    except Forbidden as error:
        verdict = target.invalid(Why.STATED(str(error))) if target.schema else target.verdict({})
        return _plain_answer(target, dict(asked), verdict), verdict
    coverage = cover(target, types)
    verdict = coverage.decisive if types else coverage.untyped
    is_open = any(len(of) > 1 for of in coverage.axes.values())
    is_listed = is_open and coverage.best.runs and verdict.runs
    cause = verdict.cause
    if is_listed and not (verdict.has(Limit.PARTIAL) or verdict.result.differs):
        cause = Why.IN_THESE_TYPES()
    elif is_open and verdict.status == "no-kernel" and target.kernels.kernels:
        cause = cause if target.measured else Why.IN_NO_TYPES(cause)
    combinations = (
        _combination(dict(zip(coverage.axes, region.box, strict=True)), region.verdict)
        for region in coverage.boxes()
        if not (region.verdict.is_refusal or region.verdict.has(Limit.NOT_TRIED))
    )
    is_mixed = any(region.verdict.has(Limit.PARTIAL) for region in coverage.regions)
    needs_advice = verdict.status != "unknown" or verdict.has(Limit.NOT_INSPECTED, Limit.NOT_TRIED)
    answer = replace(
        _plain_answer(target, types, verdict),
        reason=cause.words(),
        partial=verdict.runs and (is_mixed or (is_listed and bool(coverage.gaps))),
        combinations=tuple(combinations) if is_listed else (),
        alternatives=tuple(
            alternatives(support, target, types) if needs_advice and not verdict.runs else ()
        ),
    )
    return answer, verdict


def _combination(types: dict[str, tuple[str, ...]], verdict: Verdict) -> Combination:
    gist = verdict.status, verdict.caveat, verdict.evidence, verdict.result.brief
    return Combination(types, *gist)


def _plain_answer(target: Target, types: dict[str, str], verdict: Verdict) -> Answer:
    subject = target.device, target.overload, target.version, types
    said = verdict.status, verdict.reason, verdict.evidence, verdict.caveat
    is_extreme = verdict.result is Result.EXTREME_INPUTS
    return Answer(*subject, *said, result=verdict.result.brief, only_extreme_inputs=is_extreme)
