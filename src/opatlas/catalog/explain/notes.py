"""The notes that `explain` prints below its answer."""

from collections.abc import Iterator, Sequence

from opatlas.catalog.explain.find_operator import Subject
from opatlas.catalog.release_answers import ReleaseAnswer, runs_since
from opatlas.catalog.support import Complaint
from opatlas.catalog.support.question import Answer
from opatlas.catalog.support.reasons import describe
from opatlas.catalog.support.verdict import RUNS
from opatlas.model import Release


def inferences(complaint: Complaint, subject: Subject, top: Answer) -> Iterator[str]:
    """Sentences that say which parts of the question were inferred, and from what."""
    name, kernel = subject.operator.qualified_name, complaint.kernel
    if subject.found_by == "measured":
        what = f"reached the kernel `{kernel}`" if kernel else "gave this message"
        yield f"A measured call of {name} {what}."
    elif subject.found_by == "symbol":
        yield f"`{kernel}` is registered as a kernel of {name}."
    elif subject.found_by == "kernel name":
        yield f"{name} is inferred from the kernel's name, `{kernel}`. Others may share it."
    elif subject.found_by == "traceback":
        yield f"The error names no operator. The last line of the traceback calls {name}."
    if top.device and not complaint.device:
        yield f"The error names no device. This answer is for {top.device}."
    if complaint.overload and complaint.overload != top.overload:
        yield f"The sources have no overload `{complaint.overload}` of it."


def outlook(
    complaint: Complaint,
    subject: Subject,
    top: Answer,
    advice: list[str],
    release: str,
    is_known: bool,
) -> Iterator[str]:
    """Why there was an error, where the answer alone does not say.

    `advice` is from `upgrade`. `is_known` says whether the device was seen in full or measured.
    """
    if complaint.cause or complaint.unjudged:
        yield from filter(None, [complaint.cause])
        return
    if advice:
        yield from advice
    elif top.status == "unknown" and not is_known:
        yield f"To see what runs on {top.device}, use a source from a build that has it."
    elif top.status == "unknown" and not subject.operator.observations:
        yield "The sources cannot say what runs. `opatlas measure` finds out by making the calls."
    elif top.status not in RUNS:
        return
    elif not (complaint.types or complaint.in_any_type):
        yield "The error names no type. The call used one that is not listed, or another release."
    elif complaint.types and (top.partial or top.caveat):
        yield f"Only some such calls are known to run in {release}."
    elif failing := next(_still_failing(complaint, subject), ""):
        yield f"An ordinary call runs, but {release} gave this error too, for {failing}."
    else:
        unlike = ", or a call unlike those that were measured" if top.evidence == "measured" else ""
        yield f"It runs in {release}: suspect an older release or another build{unlike}."


def upgrade(history: Sequence[ReleaseAnswer], used: Release) -> list[str]:
    """A sentence, if a release refuses the call and all from a later one on run it.

    `used` is the release that gave the error. If it is not known, it may be any.
    """
    refusing = [each for each in history if each.status in ("no-kernel", "invalid")]
    if any(each.version == used for each in history):
        refusing = [each for each in refusing if each.version == used]
    if not (refusing and (release := runs_since(history))):
        return []
    name, old = refusing[-1].framework, refusing[-1].version
    return [f"A newer release has it: upgrade to {name} {release} or later. It fails in {old}."]


def _still_failing(complaint: Complaint, subject: Subject) -> Iterator[str]:
    """The measured calls of the newest release that failed in the same way, in the same type."""
    kinds = set(complaint.types.values())
    for operator in (subject.operator, *subject.others):
        for call in operator.observations:
            is_alike = (
                complaint.kernel in call.message if complaint.kernel else call in subject.seen
            )
            if is_alike and next(iter(call.types.values()), "") in kinds:
                name = f"{operator.qualified_name}.{call.overload}".removesuffix(".")
                yield f"{name} with {describe(call.types)}"
