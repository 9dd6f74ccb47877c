"""Whether a whole model runs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Literal

from msgspec import Struct

from opatlas.catalog.support.alternatives import alternatives
from opatlas.catalog.support.model_reader import Model, Node, read_model
from opatlas.catalog.support.placement import Placement, Placer
from opatlas.catalog.support.reasons import Why
from opatlas.catalog.support.runtime import BackendRules
from opatlas.catalog.support.specification import Forbidden, bind, completed, schema_at
from opatlas.catalog.support.spelling import find_devices
from opatlas.catalog.support.support import Support
from opatlas.catalog.support.target import Target
from opatlas.catalog.support.use import Use
from opatlas.catalog.support.verdict import Limit, Status
from opatlas.model import EVIDENCE, Evidence, Release, replace

WHOLE_MODEL = "(model)"


class NodeVerdict(Struct, frozen=True):
    """A node that does not simply run on the first device."""

    node: str
    operator: str
    status: Status
    reason: str
    domain: str = ""
    within: str = ""  # the subgraph or function that holds it
    alternatives: Sequence[str] = ()
    evidence: Evidence = ""
    device: str = ""  # where it runs, if anywhere


class ReleaseOutcome(Struct, frozen=True):
    version: Release
    supported: bool | None
    blocker: NodeVerdict | None  # the first thing that stops the model in this release


class Outcome(Struct, frozen=True):
    model: str
    supported: bool | None  # `None` if no node is refused, but some are unknown
    blockers: list[NodeVerdict]  # those that are not known to run anywhere
    nodes: dict[Status | Literal["removed"], int]
    evidence: Evidence  # the weakest evidence for a yes, or the strongest for a no
    devices: list[str]
    fallbacks: list[NodeVerdict]  # nodes that run, or may run, on a later device
    unmeasured: bool  # `opatlas measure` could settle some of the unknowns
    release: Release | None = None  # the release that the answer is for
    since: Release | None = None  # it runs in this release and in every later known one
    releases: tuple[ReleaseOutcome, ...] = ()  # oldest first; none unless several are known
    differing: Sequence[NodeVerdict] = ()  # they run, but the results of such calls differed
    only_converts: bool = False  # the backend converted its operators, and could not run them
    caveat: str = ""  # what the answer as a whole leaves open


def check_model(name: str, support: Support, device: str) -> Outcome:
    """`device` may list several, in the order in which the runtime tries them."""
    devices = find_devices(support, device)
    return judge_model(name, read_model(Path(name), support), support, devices)


def judge_model(name: str, model: Model, support: Support, devices: list[str]) -> Outcome:
    # Count the nodes that optimizing keeps. Only a one-node model counts as a single node.
    size = 1 if len(model.nodes) == 1 else max(2, sum(not node.spare for node in model.nodes))
    # A backend takes a whole model, wherever the framework would have put its nodes.
    backends = {
        d for build in support.catalog.inspected if build.is_backend for d in build.measured
    }
    placers = {
        pattern: Placer(
            support, [d if d in backends else pattern.replace("{}", d) for d in devices], size
        )
        for pattern in {node.device for node in model.nodes}
    }
    advise = cache(partial(_advice, support, devices))
    counts: Counter[Status | Literal["removed"]] = Counter()
    blockers, fallbacks, unmeasured = [], [], False
    differing, only_converts, caveat = [], False, ""
    grounds: set[Evidence] = set()
    for node in model.nodes:
        placement = placers[node.device].place(node.use)
        verdict = placement.verdict
        if verdict.runs and node.device == placement.device != devices[0]:
            verdict = replace(verdict, status="fallback", cause=Why.PLACED())
            placement = replace(placement, verdict=verdict)
        if not verdict.runs and verdict.status != "invalid" and _is_removed(node, support, devices):
            counts["removed"] += 1
            continue
        counts[verdict.status] += 1
        grounds.add(verdict.evidence)
        only_converts |= verdict.has(Limit.NOT_RUN)
        if verdict.has(Limit.LISTED):
            caveat = Limit.LISTED.value
        if verdict.result.differs:
            differing.append(_node_verdict(node, placement))
        if not placement.device:
            advice = () if verdict.cause.why is Why.ILL_FORMED else advise(_plain(node.use))
            blockers.append(_node_verdict(node, placement, advice if verdict.is_refusal else ()))
            unmeasured |= verdict.has(Limit.COMPOSITE) or (
                verdict.has(Limit.TYPES_UNKNOWN) and bool(verdict.evidence)
            )
        elif not verdict.runs:
            fallbacks.append(_node_verdict(node, placement))
    blockers += _unloadable(model, support, devices)
    against = [blocker.evidence for blocker in blockers if blocker.status != "unknown"]
    supported = False if against else None if blockers else True
    grounds = grounds if supported else set(against)
    ranks = list(map(EVIDENCE.index, grounds)) or [-1]
    evidence = EVIDENCE[max(ranks) if supported else min(ranks)]
    found = name, supported, blockers, dict(counts), evidence, devices, fallbacks, unmeasured
    return Outcome(*found, differing=differing, only_converts=only_converts, caveat=caveat)


def _is_removed(node: Node, support: Support, devices: list[str]) -> bool:
    if not (target := support.target(node.use, devices[0])):
        return False
    if isinstance(target.rules, BackendRules):
        return target.rules.removes(node.use.call.name, node.name)
    return node.spare and target.rules.optimizes and not target.refusal


def _node_verdict(node: Node, placement: Placement, advice: Sequence[str] = ()) -> NodeVerdict:
    verdict, call = placement.verdict, node.use.call
    cause = Why.WITHIN(verdict.cause, node.within) if node.within else verdict.cause
    cause = Why.WOULD_RUN(cause, " or ".join(advice)) if advice else cause
    subject = node.name, call.name, verdict.status, cause.words(), call.domain, node.within
    return NodeVerdict(*subject, list(advice), verdict.evidence, placement.device)


def _plain(use: Use) -> Use:
    return replace(use, body=None, problem="", attributes=(), constants=())


def _advice(support: Support, devices: list[str], use: Use) -> Sequence[str]:
    operator, device = support.operators.get((use.call.domain, use.call.name)), devices[0]
    if not (operator and support.judge(use, device).is_refusal):
        return ()
    with suppress(Forbidden):
        schema = schema_at(operator, use.version, use.overload) or operator.schemas[0]
        target = Target(support, operator, device, use.version, use.overload, use.engine)
        if use.types is None:
            types = bind(completed(operator, schema), use.call)
        else:
            types = {name: kind for name, kind in use.types if name in target.axes}
        if target.is_backend and target.verdict(types).runs:
            return ()  # the node's settings are at fault, and not its types or its version
        tried = [f"device {name}" for name in devices]
        return [change for change in alternatives(support, target, types) if change not in tried]
    return ()


def _unloadable(model: Model, support: Support, devices: list[str]) -> Iterator[NodeVerdict]:
    """What stops a model from loading, whatever its nodes are."""
    used = {node.use.call.domain for node in model.nodes}
    evidence = support.inspected.evidence(min(used, default=""))
    for problem in model.problems:
        yield NodeVerdict(WHOLE_MODEL, "", "invalid", problem, evidence=evidence)
    for opset in model.opsets:
        ceiling = max(support.inspected.ceiling(opset.domain, device) or 0 for device in devices)
        if ceiling and opset.newest > ceiling and opset.domain not in used:
            reason = (
                f"the model imports opset {opset.newest} of {opset.domain}, and the runtime loads "
                f"up to {ceiling}; no node uses it, so remove the import"
            )
            yield NodeVerdict(WHOLE_MODEL, "", "no-kernel", reason, opset.domain, evidence=evidence)
    # A release that lists no kernels knows its devices only from a separate, measured build.
    builds = support.catalog.inspected
    releases = {(b.lineage, b.version) for b in builds if set(devices) & set(b.known_devices)}
    loaders = [build for build in builds if (build.lineage, build.version) in releases]
    seen = max(loaders, key=lambda seen: seen.model_format or 0, default=None)
    if seen and 0 < (seen.model_format or 0) < (model.format or 0):
        reason = (
            f"the model has format (IR) version {model.format}, and {seen.name} "
            f"loads up to {seen.model_format}; save it with that version"
        )
        yield NodeVerdict(WHOLE_MODEL, "", "no-kernel", reason, evidence=seen.evidence)
