"""Looking up the call that an error describes, as `opatlas support` would."""

from opatlas.catalog.reference import Reference
from opatlas.catalog.support import Complaint, Status, Support
from opatlas.catalog.support.question import Answer, ask
from opatlas.catalog.support.spelling import BadQuestion, find_device
from opatlas.catalog.support.target import Target
from opatlas.catalog.support.verdict import RUNS, Limit
from opatlas.model import INTERNAL, Operator, release_key, replace, version_key
from opatlas.plumbing.errors import OpatlasError


def plain_answer(complaint: Complaint, status: Status, reason: str) -> Answer:
    place = complaint.device, complaint.overload or "", complaint.version
    return Answer(*place, complaint.types, status, reason)


def in_its_column(complaint: Complaint, support: Support, operator: Operator) -> Complaint:
    """A backend's error is answered by its column, or by a user's backend of the same name."""
    for build in (run.build for run in support.inspected.runtimes(operator.domain)):
        is_named = complaint.device.casefold() in map(str.casefold, build.measured)
        if (
            complaint.backend
            and build.is_backend
            and (build.library == complaint.backend or is_named)
        ):
            return replace(complaint, device=build.measured[0], unjudged="")
    return complaint


def answers_to(complaint: Complaint, support: Support, operator: Operator) -> list[Answer]:
    """Answer for the failed call. A device or a type that the catalogue lacks gives "unknown"."""
    if complaint.unjudged:
        return [plain_answer(complaint, "unknown", complaint.unjudged)]
    has_overload = any(schema.overload == complaint.overload for schema in operator.schemas)
    overload = complaint.overload if has_overload else None
    types = [f"{name}={kind}" for name, kind in complaint.types.items()]
    try:
        found = ask(support, operator, complaint.device, complaint.version, types, overload)
    except BadQuestion as error:
        return [plain_answer(complaint, "unknown", f"in these sources, {error.problem}")]
    return [_as_called(answer, support, operator, _engine(complaint, support)) for answer in found]


def _engine(complaint: Complaint, support: Support) -> str:
    try:
        return find_device(support, complaint.device.split(",")[0])[1]
    except OpatlasError:
        return ""


def _as_called(answer: Answer, support: Support, operator: Operator, engine: str) -> Answer:
    """Answer again without kernels of special engines that the failed call did not ask for."""
    place = support, operator, answer.device, answer.version, answer.overload, engine
    if not (answer.caveat and Target(*place).verdict(answer.types).has(Limit.ENGINE_ONLY)):
        return answer
    verdict = Target(*place, {}).verdict(answer.types)
    said = {"status": verdict.status, "reason": verdict.reason, "evidence": verdict.evidence}
    return replace(answer, **said, caveat=verdict.caveat, partial=False, combinations=())


def loading(complaint: Complaint, support: Support, framework: str) -> Answer:
    """Whether the newest inspected release loads a model of some opset or format."""
    inspected = [seen for seen in support.catalog.inspected if seen.framework == framework]
    inspected.sort(key=lambda seen: release_key(seen.version), reverse=True)
    what = f"{complaint.domain} opset" if complaint.domain else "model format"
    wanted = complaint.version if complaint.domain else complaint.model_format
    for seen in inspected:
        opsets = (opset.newest for opset in seen.opsets if opset.domain == complaint.domain)
        if newest := next(opsets, None) if complaint.domain else seen.model_format:
            loads = version_key(wanted) <= (newest,)
            verb = "loads" if loads else "does not load"
            reason = f"{framework} {seen.version} {verb} {what} {wanted}: its newest is {newest}"
            answer = plain_answer(complaint, "native" if loads else "no-kernel", reason)
            instead = () if loads else (f"{what} {newest}",)
            return replace(answer, evidence=seen.evidence, alternatives=instead)
    return plain_answer(complaint, "unknown", f"no source says whether {what} {wanted} loads")


def in_earlier_version(complaint: Complaint, support: Support, operator: Operator) -> Answer | None:
    """The answer for the newest opset that runs, if the error does not give the model's."""
    if complaint.version is not None or complaint.in_any_type:
        return None
    ends = (point - 1 for point in support.turning_points.of(operator) if isinstance(point, int))
    asked = (replace(complaint, version=end) for end in sorted(ends, reverse=True) if end)
    answers = (answers_to(each, support, operator)[0] for each in asked)
    return next((answer for answer in answers if answer.status in RUNS), None)


def known_devices(support: Support, operator: Operator) -> list[str]:
    """The devices that were inspected in full or measured for the operator's domain."""
    inspected = (run.build for run in support.inspected.runtimes(operator.domain))
    return sorted({device for seen in inspected for device in seen.known_devices})


def with_alternatives(
    answer: Answer, complaint: Complaint, reference: Reference, operator: Operator
) -> Answer:
    """Add the devices and operators that would run the call, even if its status is "unknown"."""
    support, found = reference.support, [*answer.alternatives]
    engine = _engine(complaint, support)  # a sparse tensor stays one on another device
    for device in known_devices(support, operator) if answer.status == "unknown" else ():
        moved = replace(complaint, device=engine + device)
        if answers_to(moved, support, operator)[0].status in RUNS:
            found.append(f"device {device}")
    found += (f"operator {op.qualified_name}" for op in _namesakes(complaint, reference, operator))
    return replace(answer, alternatives=tuple(dict.fromkeys(found)))


def _namesakes(complaint: Complaint, reference: Reference, operator: Operator) -> list[Operator]:
    """The operators of the same name in other domains that have a kernel for what was asked."""
    asked = replace(complaint, overload=None, version=None)
    frameworks = _frameworks(reference.support, operator)
    return [
        other
        for entry in reference.candidates(operator.name.removesuffix("_") or operator.name)
        if (other := entry.operator).domain != operator.domain
        and entry.tier != INTERNAL
        and frameworks & _frameworks(reference.support, other)
        and answers_to(asked, reference.support, other)[0].status in RUNS[:2]
    ]


def _frameworks(support: Support, operator: Operator) -> set[str]:
    return {run.build.framework for run in support.inspected.runtimes(operator.domain)}
