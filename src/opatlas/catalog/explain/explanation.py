"""What `opatlas explain` answers."""

from typing import NamedTuple

from msgspec.structs import asdict

from opatlas.catalog.explain.answers import (
    answers_to,
    in_earlier_version,
    in_its_column,
    known_devices,
    loading,
    plain_answer,
    with_alternatives,
)
from opatlas.catalog.explain.find_operator import Subject, Subjects, domains_of
from opatlas.catalog.explain.notes import inferences, outlook, upgrade
from opatlas.catalog.explain.text import error_text
from opatlas.catalog.history import History
from opatlas.catalog.merge import merge
from opatlas.catalog.queries import Answers
from opatlas.catalog.reference import Reference
from opatlas.catalog.release_answers import answering_release, by_release, runs_since
from opatlas.catalog.support import Complaint, ErrorReader, ErrorText, Support
from opatlas.catalog.support.question import Answer, Combination
from opatlas.catalog.support.verdict import RUNS
from opatlas.model import Operator, replace
from opatlas.plumbing.errors import OpatlasError
from opatlas.plumbing.extensions import start_installed

NOT_RECOGNISED = "not recognised"


class Explanation(Answers, frozen=True, kw_only=True):
    """The verdict for the call that an error describes, and how its operator was found."""

    recognised: bool = True
    framework: str = ""
    kernel: str = ""
    found_by: str = ""
    also: tuple[str, ...] = ()  # other operators that reach the same kernel
    runs_in: tuple[Combination, ...] = ()  # the types that run, if those in the error do not
    notes: tuple[str, ...] = ()
    page: str = ""  # the operator's page, relative to the site's docs folder
    url: str = ""


class _Error(NamedTuple):
    complaint: Complaint
    framework: str
    reader: ErrorReader


def explain(reference: Reference, pasted: str, release: str = "") -> Explanation:
    """Explain the last error in a text. The baseline counts as one more release."""
    reference = reference.at(release)
    merged, baseline = reference.collected
    merged = merge([merged, baseline]) if baseline else merged
    history = reference.history_of(merged)
    text = error_text(pasted)
    subjects = Subjects(reference, merged, text)
    if not (errors := _errors(text)):
        return _by_message(reference, history, subjects)
    *earlier, (complaint, framework, reader) = errors
    subject = subjects.of(complaint, framework, reader)
    if subject and (refined := reader.refine(complaint, subject.operator)):
        found = _of_operator(reference, history, refined, framework, subject)
    else:
        _require_framework(reference, complaint, framework, reader)
        found = _without_operator(reference, history, complaint, framework)
    names = dict.fromkeys(error.complaint.name or error.complaint.kernel for error in earlier)
    if others := ", ".join(n for n in names if n not in ("", complaint.name, complaint.kernel)):
        note = f"This is the last error in the text. Earlier ones name {others}."
        return replace(found, notes=(*found.notes, note))
    return found


def _errors(text: ErrorText) -> list[_Error]:
    found = (
        _Error(complaint, framework, reader)
        for framework, reader in start_installed("error_reader").items()
        for complaint in reader.read(text)
    )
    errors = sorted(found, key=lambda error: error.complaint.at)
    # A converter may only log an operator that it lacks, and leave it for a runtime to refuse.
    last = errors[-1].complaint.name if errors else ""
    return sorted(errors, key=lambda e: bool(e.complaint.backend) and e.complaint.name == last)


def _explanation(
    answers: list[Answer], name: str = "", domain: str = "", **more: object
) -> Explanation:
    whole = Explanation(**asdict(answers[0]), operator=name, domain=domain, answers=answers)
    return replace(whole, **more)


def _unrecognised(why: str, **more: object) -> Explanation:
    answer = plain_answer(Complaint(0), "unknown", f"{NOT_RECOGNISED}: {why}")
    return replace(_explanation([answer]), recognised=False, answers=[], **more)


def _by_message(reference: Reference, history: History, subjects: Subjects) -> Explanation:
    if not (subject := subjects.by_message()):
        return _unrecognised("the text has no error of a known form that names an operator")
    calls = subject.seen
    # Where calls in several types gave the message, it does not tell which the caller used.
    kinds = {next(iter(call.types.values()), "") for call in calls}
    types = {"": kinds.pop()} if len(kinds) == 1 and "" not in kinds else {}
    if any(schema.type_constraints for schema in subject.operator.schemas):
        first = calls[0].types
        types = {key: of for key, of in first.items() if all(c.types.get(key) == of for c in calls)}
    runtimes = reference.support.inspected.runtimes(subject.operator.domain)
    framework = next((run.build.framework for run in runtimes if run.build.measured), "")
    return _of_operator(reference, history, Complaint(0, types=types), framework, subject)


def _require_framework(
    reference: Reference, complaint: Complaint, framework: str, reader: ErrorReader
) -> None:
    domains = domains_of(reference.catalog, framework, reader) | ({complaint.domain} - {""})
    if domains.isdisjoint(operator.domain for operator in reference.catalog.operators):
        raise OpatlasError(
            f"This is an error of {framework}, and the sources have none of its operators. "
            f"Name a source or a snapshot of {framework} with -s."
        )


def _without_operator(
    reference: Reference, history: History, complaint: Complaint, framework: str
) -> Explanation:
    name, notes = complaint.name, complaint.notes
    if complaint.kernel and not name:
        why = f"no operator is known to have the kernel `{complaint.kernel}`"
        note = "`opatlas measure` finds more kernels' names. For a library's own, add its source."
        return _unrecognised(why, framework=framework, kernel=complaint.kernel, notes=(note,))
    if name:
        note = "It may be from another release, or from a library that registers it when loaded."
        reason = complaint.unjudged or "the sources have no such operator"
        answer = plain_answer(replace(complaint, types={}), "unknown", reason)
        if other := next((key for key in reference.by_key if key[1] == name), None):
            note = f"It is an operator of {other[0]}. A converter may have left it in the model."
        notes = notes if complaint.unjudged else (note, *notes)
        return _explanation([answer], name, complaint.domain, framework=framework, notes=notes)
    if complaint.version is None and complaint.model_format is None:
        advice = [] if notes else ["Give the traceback too, if it is missing."]
        notes = (*filter(None, [complaint.cause]), *notes, *advice)
        return _unrecognised("the error names no operator", framework=framework, notes=notes)
    answer = loading(complaint, reference.support, framework)
    builds = (build for build in reference.catalog.inspected if build.framework == framework)
    domain = complaint.domain or next((d for build in builds for d in build.domains), "")
    releases = by_release(history, domain, "", lambda of: loading(complaint, of, framework))
    return _explanation(
        [answer],
        domain=complaint.domain,
        framework=framework,
        release=answering_release(reference.support, [domain], "CPU"),
        since=runs_since(releases),
        releases=releases,
        notes=(*upgrade(releases, reference.release), *notes),
    )


def _of_operator(
    reference: Reference, history: History, complaint: Complaint, framework: str, subject: Subject
) -> Explanation:
    operator, support = subject.operator, reference.support
    complaint = in_its_column(complaint, support, operator)
    devices = sorted({call.device for call in subject.seen}) or known_devices(support, operator)
    assumed = "" if complaint.unjudged else ",".join(devices)
    asked = replace(complaint, device=complaint.device or assumed)

    def answer_of(release: Support) -> Answer:
        return answers_to(asked, release, release.operators[operator.key])[0]

    top, *rest = answers_to(asked, support, operator)
    runs_in: tuple[Combination, ...] = ()
    if top.status not in RUNS and not (complaint.cause or complaint.unjudged):
        top = with_alternatives(top, asked, reference, operator)
        if asked.types:
            untyped = replace(asked, types={}, device=top.device if rest else asked.device)
            runs_in = answers_to(untyped, support, operator)[0].combinations
        elif earlier := in_earlier_version(asked, support, operator):
            runs_in = earlier.combinations
            note = f"The error gives no opset. The types listed are for opset {earlier.version}."
            complaint = replace(complaint, notes=(note, *complaint.notes))
    elif complaint.cause:
        top = replace(top, status="invalid", reason="it does not take these arguments", evidence="")
    releases = by_release(history, operator.domain, top.device, answer_of)
    build = support.inspected.behind(operator, top.device, top.evidence)
    release = build.name if build else framework
    release = "the source tree" if top.evidence in ("source", "hinted") else release
    is_known = top.device in known_devices(support, operator)
    notes = [
        *inferences(complaint, subject, top),
        *outlook(complaint, subject, top, upgrade(releases, reference.release), release, is_known),
        *complaint.notes,
    ]
    return _explanation(
        [top, *rest],
        operator.name,
        operator.domain,
        framework=framework,
        kernel=complaint.kernel,
        found_by=subject.found_by,
        also=tuple(other.qualified_name for other in subject.others),
        runs_in=runs_in,
        release=answering_release(support, [operator.domain], top.device),
        since=runs_since(releases),
        releases=releases,
        notes=tuple(notes),
        **_links(reference, operator),
    )


def _links(reference: Reference, operator: Operator) -> dict[str, str]:
    site = reference.site
    page = f"{reference.settings.path}/{reference.by_key[operator.key].page}".lstrip("/")
    address = page.removesuffix(".md") + ("/" if site.use_directory_urls else ".html")
    return {"page": page, "url": f"{site.url.rstrip('/')}/{address}" if site.url else ""}
