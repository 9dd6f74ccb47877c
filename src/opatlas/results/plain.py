"""The plain layout: operator, device and result, in the words that people use."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import product

from opatlas.model import EVIDENCE, Comparison, Evidence, Version, version_key
from opatlas.plumbing.errors import suggest
from opatlas.results.trials import BadRow, Result, ResultFormat, Trial, Types
from opatlas.results.type_lists import combinations

_HEADINGS = {
    "operator": "operator_name operators op op_name op_type optype operation ops name",
    "device": "device_name devices backend execution_provider provider ep target",
    "result": "results status outcome supported support passed verdict",
    "types": "type dtype dtypes data_type data_types datatype element_type precision",
    "version": "opset opset_version",
    "message": "messages error_message error reason detail details note notes comment comments",
    "domain": "namespace",
    "overload": "",
    "evidence": "",
}
# Words are compared without their spaces and punctuation: `notsupported` is "Not supported".
_WORDS: dict[Result, str] = {
    "ran": "pass passed passes passing ok okay yes y true 1 success successful succeeded ran run "
    "runs works working supported implemented full fullysupported native cast function xpass "
    "xpassed ✓ ✔ ✅ ☑",
    "refused": "fail failed fails failing failure no n false 0 nok notok error errored refused "
    "rejected unsupported notsupported unimplemented notimplemented missing nokernel invalid "
    "mismatch wrong incorrect broken xfail xfailed ✗ ✘ ✕ ✖ ❌",
    "fallback": "fallback fallsback fellback cpufallback fallbacktocpu fallsbacktocpu",
    "crashed": "crash crashed crashes segfault abort aborted hang hangs hung timeout timedout",
    "partial": "partial partially partly partiallysupported partialsupport limited mixed flaky 🟡",
    "untested": "skip skipped untested nottested notrun unknown notinspected na pending todo tbd",
}
_RESULTS = {word: result for result, words in _WORDS.items() for word in words.split()}
_RESULTS[""] = "untested"
_COMPARISONS = {
    "agrees": Comparison("agrees"),
    "differs": Comparison("differs"),
    "differsinsometypes": Comparison("differs"),
    "differsonlyforextremeinputs": Comparison("differs", only_extreme_inputs=True),
}
_PUNCTUATION = re.compile(r"[\s_./!?\-–—\ufe0f]")
_QUALIFIED = re.compile(r"(?P<domain>[^:]+)(?::(?P<name>[^:].*)|::(?P<op>[^.]+)\.?(?P<form>.*))")
_VERSION = re.compile(r"(?:opset|version|v)?[ _-]?(\d{1,9}(?:\.\w+)*(?:[-+][a-z][\w.]*)?)\+?", re.I)
_FALLBACK = re.compile(
    r"(?i)^(?!.*\b(?:no|not|never|without|disabled)\b).*\bf[ae]ll(?:s|ing)?[ _-]?back"
    r"|^(?:runs )?(?:on|via) (?:the )?(?:cpu|host)$"
)
_HARMLESS = re.compile(r"(?i)|[\d.]+ ?[mµun]?s|(\d+) ?(?:/|of) ?\1|\d+ tests|no fallback")
_EXCEPT = re.compile(
    r"(?i)[\s,;(]*\b(?:except(?: for)?|excluding|but(?: not)?|other than|without|not?)[\s:]+"
)
_ANY_TYPE = re.compile(r"(?i)(?:all|any|every)(?:thing| (?:data ?|d)?types?)?")
_NOTHING = ("", "-", "–", "—", "*", "any", "all", "n/a", "na", "none", "null")


class PlainFormat(ResultFormat):
    framework = "test results"
    required = ("operator", "device", "result")
    synonyms = {word: column for column, words in _HEADINGS.items() for word in words.split()}  # noqa: RUF012

    def trials(self, rows: Iterable[dict[str, str]]) -> Iterator[Trial]:
        for row in rows:
            if not (row["device"] or row["result"]) and sum(map(bool, row.values())) == 1:
                continue  # a heading between rows, or a remark below them
            result, version = result_of(row["result"]), _version(row.get("version", ""))
            for column in ("operator",) if result == "untested" else ("operator", "device"):
                if not row[column]:
                    raise BadRow(f"the row has no {column}. Fill it in on every row.")
            domain, name, overload = _names(row)
            others = {name: cell for name, cell in row.items() if name and name not in _HEADINGS}
            compared = _COMPARISONS.get(_PUNCTUATION.sub("", others.get("comparison", "").lower()))
            if compared:
                del others["comparison"]
            text, stated = row.get("types", ""), row.get("evidence", "").lower()
            evidence: Evidence = next((kind for kind in EVIDENCE[1:] if kind == stated), "")
            message = row.get("message") or ("" if result == "ran" else remark_of(row["result"]))
            if result == "ran" and _FALLBACK.search(message) and not stated:
                result = "fallback"
            for device, (types, own) in product(_devices(row["device"]), _by_types(text, result)):
                subject = types, domain, overload, version
                yield Trial(name, device, own, *subject, message, others, evidence, compared)


def _by_types(text: str, result: Result) -> list[tuple[Types, Result]]:
    """Give each type its result. One after "except" is refused if the row ran, or else untested."""
    text, *excepted = _EXCEPT.split(text, maxsplit=1)
    is_open = _ANY_TYPE.fullmatch(text) or text.lower() in _NOTHING
    left_out = combinations(excepted[0]) if excepted else []
    listed = [types for types in ([()] if is_open else combinations(text)) if types not in left_out]
    other: Result = "refused" if result in ("ran", "partial") else "untested"
    return [*((types, result) for types in listed), *((types, other) for types in left_out)]


def _names(row: dict[str, str]) -> tuple[str, str, str]:
    """The domain, name and overload, from their own columns or from `aten::add.Tensor`."""
    domain, name, overload = row.get("domain", ""), row["operator"], row.get("overload", "")
    if not domain and (parts := _QUALIFIED.fullmatch(name)):
        return parts["domain"], parts["name"] or parts["op"], overload or parts["form"] or ""
    return domain, name, overload


def _devices(text: str) -> list[str]:
    """A cell may list several. TensorFlow's `/device:GPU:0` is one."""
    words = [text] if text.startswith("/") else re.split(r"[,;|/]", text)
    return [word.strip() for word in words if word.strip()] or [text]


@lru_cache(maxsize=1024)
def result_of(text: str) -> Result:
    text = re.sub(r"^([01])[.,]0+$", r"\1", text)
    word = _PUNCTUATION.sub("", text.lower())
    if word in _RESULTS and not re.search(r"[-.]\d", text):
        return _RESULTS[word]
    # A sign and a word that agree, as in "✅ Pass", or a word and a remark: "fail (no kernel)".
    parts = re.findall(r"\w+|\W", _PUNCTUATION.sub("", re.split(r"[(:]", text.lower())[0]))
    meanings = {_RESULTS.get(part) for part in parts}
    if len(meanings) == 1 and (meaning := meanings.pop()) and not word.isdigit():
        return _limited(meaning, remark_of(text))
    raise BadRow(
        f"`{text:.80}` is not a result.{suggest(word[:80], filter(None, _RESULTS))} "
        "Write pass, fail, partial, fallback, crash or skip."
    )


def remark_of(result: str) -> str:
    return "".join(re.split(r"[(:]", result, maxsplit=1)[1:]).removesuffix(")").strip()


def _limited(result: Result, remark: str) -> Result:
    """Any remark on a yes may limit it, unless it is only a time or a count of passed tests."""
    if result in ("ran", "partial", "refused") and _FALLBACK.search(remark):
        return "partial" if result == "partial" else "fallback"
    is_harmless = _HARMLESS.fullmatch(remark) or _RESULTS.get(remark.lower()) == "ran"
    return "partial" if result == "ran" and not is_harmless else result


@lru_cache(maxsize=1024)
def _version(text: str) -> Version | None:
    if text.lower() in _NOTHING:
        return None
    if not (match := _VERSION.fullmatch(text)):
        raise BadRow(f"`{text:.80}` is not a version. Give one number, such as 13 or 1.10.")
    # A program that keeps a column with gaps as floats writes 13.0 for 13.
    # No runtime loads an opset below 7, so 2.0 is a release.
    is_opset = re.fullmatch(r"\d+|([7-9]|\d\d+)\.0+", match[1])
    return version_key(match[1])[0] if is_opset else match[1]
