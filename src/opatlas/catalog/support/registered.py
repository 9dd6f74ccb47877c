"""What the registrations claim for a call that is allowed."""

from collections.abc import Iterable

from opatlas.catalog.support.axes import Types
from opatlas.catalog.support.function_bodies import Judged
from opatlas.catalog.support.reasons import Needs, Reason, Why
from opatlas.catalog.support.target_facts import TargetFacts
from opatlas.catalog.support.use import Body
from opatlas.catalog.support.verdict import RUNS, Caveat, Limit, Status, Verdict, unknown
from opatlas.model import EVIDENCE, ON_HOST, Implementation, replace


def registered(target: TargetFacts, types: Types, body: Body | None) -> Verdict:
    """The first step that applies gives the claim."""
    return (
        _by_converter(target)
        or _by_kernel(target, types)
        or _without_device(target)
        or _not_inspected(target, types)
        or _by_function(target, types, body)
        or _built_in(target, types)
        or _by_cast(target, types)
        or _no_kernel(target, types)
    )


def _by_converter(target: TargetFacts) -> Verdict | None:
    """A converter's list names operators. It says nothing of types, or of what is decomposed."""
    device, inspected = target.device, target.support.inspected
    if not inspected.is_converter(target.operator, device) or target.candidates.raising:
        return None
    if kernels := target.kernels.kernels:
        caveats = [Caveat(Limit.LISTED)]
        if all(map(target.candidates.need, kernels)):
            caveats.append(Caveat(Limit.CONDITIONAL))
        return Verdict("native", Why.CONVERTS(device), kernels[0].evidence, tuple(caveats))
    own = (kernel for kernel in target.operator.implementations if kernel.device == device)
    if (overloads := {kernel.overload for kernel in own}) and target.overload not in overloads:
        return unknown(Why.OTHER_OVERLOAD(device), Limit.LISTED)
    cause = _missing(target, {}) if overloads else Why.DOES_NOT_CONVERT(device)
    return _not_inspected(target, {}) or target.no_kernel(cause, Caveat(Limit.LISTED))


def _by_kernel(target: TargetFacts, types: Types) -> Verdict | None:
    candidates = target.candidates
    kernels, is_certain = target.kernels.match(types)
    if not kernels and target.generic.kernels:
        kernels, is_certain = target.generic.match(types)
    is_special = all(map(candidates.special_engine, kernels))
    if candidates.raising and is_special:
        evidence, caveats = candidates.raising[0].evidence, (Caveat(Limit.RAISES),)
        return Verdict("no-kernel", Why.ONLY_RAISES(target.device), evidence, caveats)
    # A composite kernel serves every call that does not ask for a special engine.
    if not kernels or (candidates.is_composite and is_special):
        return None
    # Only some builds have these kernels, so prefer a cast that every build makes.
    if all(kernel.condition for kernel in kernels) and (cast := _by_cast(target, types)):
        computing, _ = target.kernels.match(_computed(target, types))
        if not all(kernel.condition for kernel in computing):
            return replace(cast, cause=Why.OTHER_BUILD(cast.cause, kernels[0].condition))
    return _with_kernels(target, kernels, types, is_certain)


def _with_kernels(
    target: TargetFacts, kernels: list[Implementation], types: Types, is_certain: bool
) -> Verdict:
    evidence = min([kernel.evidence for kernel in kernels], key=EVIDENCE.index)
    status: Status = "native" if is_certain else "unknown"
    cause, caveats = Why.HAS_KERNEL(target.device, types), []
    if is_certain and all(map(_is_plain, kernels)):  # a short cut for the usual case
        return Verdict(status, cause, evidence)
    if not is_certain and (hinted := [k for k in kernels if _is_hinted(k, types)]):
        kernels, status, evidence = hinted, "native", "hinted"
        cause = Why.HINTED(target.device, types)
    elif not (is_certain and any(kernel.types or kernel.types_known for kernel in kernels)):
        unnamed = ", ".join(name for name in types if name not in kernels[0].types)
        which = f" for {unnamed}" if kernels[0].types else ""
        cause = Why.KERNEL_TYPES_UNKNOWN(target.device, which)
        caveats.append(Caveat(Limit.TYPES_UNKNOWN))
    if target.is_real_call and all(kernel.constraints for kernel in kernels):
        status = "unknown"  # the call does not set the attributes that choose among the kernels
    needs = list(map(target.candidates.need, kernels))
    if all(needs):
        cause = Why.NEEDS(cause, Needs(needs))
        engines = sorted({need.engine for need in needs})
        only = Caveat(Limit.ENGINE_ONLY, " or ".join(engines))
        caveats.insert(0, only if all(engines) else Caveat(Limit.CONDITIONAL))
    ordinary = [k for k, need in zip(kernels, needs, strict=True) if not need.engine] or kernels
    if target.device != "CPU" and all(ON_HOST in kernel.traits for kernel in ordinary):
        status, cause = "fallback", Why.ON_HOST(cause)
    return Verdict(status, cause, evidence, tuple(caveats))


def _without_device(target: TargetFacts) -> Verdict | None:
    if not target.candidates.deviceless:
        return None
    if not target.candidates.is_composite:
        return unknown(Why.DEVICE_UNKNOWN())
    if target.is_seen_in_full:
        return unknown(Why.COMPOSITE(), Limit.COMPOSITE)
    return unknown(Why.MAYBE_COMPOSITE(target.device, Why.COMPOSITE()), Limit.COMPOSITE)


def _not_inspected(target: TargetFacts, types: Types) -> Verdict | None:
    """A missing kernel proves nothing unless all of the device's kernels were seen."""
    device = target.device
    if target.is_backend:
        return unknown(Why.NOT_TRIED(f" on {device}"), Limit.NOT_TRIED)
    if target.is_seen_in_full and target.runtime:
        gap = target.support.inspected.unread(target.operator, device, target.runtime.build)
        if not gap:
            return None
        return unknown(Why.UNREAD(_missing(target, types), gap.reason), Limit.NOT_INSPECTED)
    if target.has_any_kernel:
        return unknown(Why.PARTLY_INSPECTED(device, _missing(target, types)), Limit.NOT_INSPECTED)
    return unknown(Why.NOT_INSPECTED(device), Limit.NOT_INSPECTED)


def _by_function(target: TargetFacts, types: Types, body: Body | None) -> Verdict | None:
    """A runtime replaces a node by its body before it tries a cast."""
    if not target.expansions:
        return None
    expanded = _of_body(target, types, body)
    if expanded.status == "unknown" and (cast := _by_cast(target, types)):
        return cast
    return replace(expanded, cause=Why.AND(_missing(target, types), expanded.cause))


def _of_body(target: TargetFacts, types: Types, body: Body | None) -> Verdict:
    """The first call that fails decides, or else the first that is unknown."""
    uses = body() if body else None
    if uses is not None and not uses:
        return target.no_kernel(Why.NO_BODY())
    judged: Iterable[Judged]
    if uses:
        judged = ((use.call.name, target.support.judge(use, target.device)) for use in uses)
    else:
        judged = next((each.judged(types) for each in target.bodies if each.is_for(types)), ())
    doubt, names, caveats = None, set(), list[Caveat]()
    for name, verdict in judged:
        if verdict.status in RUNS:
            names.add(name)
            caveats += verdict.caveats
        elif verdict.status != "unknown":
            return target.no_kernel(Why.BODY_NEEDS(name, verdict.cause))
        else:
            doubt = doubt or Why.BODY_NEEDS(name, verdict.cause)
    if doubt or not names:
        return unknown(doubt or Why.BODY_UNKNOWN())
    cause = Why.EXPANDS(", ".join(sorted(names)))
    return Verdict("function", cause, target.evidence, tuple(dict.fromkeys(caveats)))


def _built_in(target: TargetFacts, types: Types) -> Verdict | None:
    if target.built_in and target.support.types_on(target.device).issuperset(types.values()):
        return Verdict("native", Why.STATED(target.built_in), target.evidence)
    return None


def _by_cast(target: TargetFacts, types: Types) -> Verdict | None:
    changed = {name: target.casts[kind] for name, kind in types.items() if kind in target.casts}
    if not (target.schema and any(formal.type in changed for formal in target.schema.inputs)):
        return None
    if not target.kernels.match(_computed(target, types))[1]:
        return None
    steps = dict.fromkeys(f"{types[name]} in {kind}" for name, kind in changed.items())
    return Verdict("cast", Why.CAST(target.device, " and ".join(steps)), target.evidence)


def _no_kernel(target: TargetFacts, types: Types) -> Verdict:
    if all(map(target.candidates.special_engine, _passed_over(target, types))):
        return target.no_kernel(_missing(target, types))
    return target.no_kernel(_missing(target, types), Caveat(Limit.CONDITIONAL))


def _missing(target: TargetFacts, types: Types) -> Reason:
    """Why no kernel serves the call."""
    device, served = target.device, target.kernels.kernels
    if others := _passed_over(target, types):
        return Why.KERNEL_NEEDS(device, types, Needs(list(map(target.candidates.need, others))))
    if target.has_any_kernel and not (served or target.engine) and target.version is not None:
        return Why.VERSION_UNCOVERED(target.version, device)
    return Why.NO_KERNEL(device, target.engine and f"{target.engine} ", types if served else {})


def _passed_over(target: TargetFacts, types: Types) -> list[Implementation]:
    """The kernels that take the types, but not the call's engine or attributes."""
    others = target.candidates.passed_over
    return others.kernels and (others.match(types)[0] or others.match(_computed(target, types))[0])


def _computed(target: TargetFacts, types: Types) -> dict[str, str]:
    return {name: target.casts.get(kind, kind) for name, kind in types.items()}


def _is_plain(kernel: Implementation) -> bool:
    has_limits = kernel.engine or kernel.condition or kernel.constraints or kernel.traits
    return kernel.types_known and not has_limits


def _is_hinted(kernel: Implementation, types: Types) -> bool:
    tested = [kind in kernel.hints[name] for name, kind in types.items() if name in kernel.hints]
    return bool(tested) and all(tested)
