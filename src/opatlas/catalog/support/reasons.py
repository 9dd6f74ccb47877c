"""Why a verdict is what it is, as data. Only `Reason.words` makes a sentence of it."""

from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from typing import Any

from msgspec import Struct

from opatlas.model import Observation
from opatlas.model.cases import describe as describe_call

_MOST_DETAILS = 3


class Why(Enum):
    """The kinds of reason. Each is a wording, with a place for each of the reason's values."""

    STATED = "{}"  # the words of a runtime's rules, of a model's reader or of the schema check
    ILL_FORMED = "{!s}"  # the node is malformed, so no other type or version would help

    # What the specification and the runtime allow.
    NOT_YET = "{} does not exist before version {}"
    REMOVED = "{} does not have {}"
    LAGS = "{} lacks version {} of {}"
    LACKS_DOMAIN = "{} does not have the domain {}"
    OPSET_TOO_NEW = "{} loads {} up to opset {}"
    NO_OPERATOR = "{} has no operator {}{}"
    NO_SOURCE = "no inspected source has {}:{}"
    ONE_TYPE = "it takes only {}"
    NO_ATTRIBUTE = "it has no attribute {}"
    NOT_INFERRED = "the type of {} could not be inferred"

    # What is registered.
    HAS_KERNEL = "{} has a kernel{}"
    HINTED = "the body of a {} kernel has a case{}"
    KERNEL_TYPES_UNKNOWN = "{} has a kernel, but its types{} are unknown"
    NEEDS = "{}; it needs {}"
    ON_HOST = "{}; it computes on the CPU"
    ONLY_RAISES = "its kernel for {} only raises an error"
    CAST = "{} computes {}"
    OTHER_BUILD = "{}; a build with {} has a kernel"
    COMPOSITE = "it is composite: it runs where the operators that it calls do"
    MAYBE_COMPOSITE = "{} was not inspected; without a kernel there, {}"
    DEVICE_UNKNOWN = "it has a kernel whose device is not known"
    NO_KERNEL = "{} has no {}kernel{}"
    VERSION_UNCOVERED = "version {} is not covered by a {} kernel"
    KERNEL_NEEDS = "{}'s kernel{} needs {}"
    NOT_INSPECTED = "{} was not inspected"
    PARTLY_INSPECTED = "{} was not inspected in full; as far as it was, {}"
    UNREAD = "{} in what was read, but {}"
    CONVERTS = "{} lists it"
    DOES_NOT_CONVERT = "{} does not list it"
    OTHER_OVERLOAD = "{} lists only other overloads, which this one may be turned into"
    EXPANDS = "it expands into {}, which run"
    BODY_NEEDS = "its function body needs {}: {}"
    BODY_UNKNOWN = "it may be a function whose body was not collected"
    NO_BODY = "its function body cannot be built for these inputs"
    ENDLESS = "its function bodies nest without end"

    # What was measured.
    RAN = "a call ran on {}{}"
    CONVERTED = "a call was converted for {}{}, and was not run"
    RAN_ELSEWHERE = "a call{} ran, but not on {}"
    REFUSED = "a call was refused on {}{}"
    FAILED_AT = "a call failed to {} on {}{}"
    CRASHED = "a call crashed on {}{}"
    RAN_UNTYPED = "a call ran, but its types are unknown"
    NOT_TRIED = "it was not tried{}"
    ATTRIBUTES_NOT_TRIED = "it was not tried with these attributes, which kernels often refuse"
    VALUE_NOT_TRIED = "it was not tried with {}={}, and kernels often refuse such a value"
    NONE_RAN = "every sample failed, which may be the samples' fault{}"
    DESPITE_KERNEL = "{}, although a kernel is registered"
    WITH_DETAILS = "{}{}"
    EXCEPT_UNUSUAL = "{}, but not with {}"
    OTHERS_FAILED = "{}, and others did not{}"
    OTHERS_DID_NOT_RUN = "{}; others did not run at all{}"
    OTHER_SETTINGS = "{}; only other settings ran{}"
    LISTED = "a table says that it {} on {}{}{}"
    DIFFERS = "{}, but its result differs{}{}"
    DIFFERS_AT_EXTREMES = "{}, but for extreme inputs its result differs{}{}"
    ON_SETUP = "on {}, {}"

    # Several verdicts in one.
    AND = "{}, and {}"
    ALSO = "{}; {}"
    FOR_THIS_TYPE = "{0}"  # the second value holds sample types, which the words leave out
    DEPENDS_ON_OTHERS = "it runs beside some types of the other parameters, and not beside others"
    NOT_EVERY_MIX = "{}; some mixes with other types do not run"
    TOO_MANY_TYPES = "it has too many combinations of types to list; ask for one"
    IN_THESE_TYPES = "it runs in these types"
    IN_NO_TYPES = "{}, nor for any other choice of the types left open"
    SEVERAL_DEVICES = "it expands into operators for several devices: {}"
    HIDDEN = "it {} on {}"
    WITHIN = "{} (in {})"
    WOULD_RUN = "{}; it would run with {}"
    PLACED = "the model puts it there"

    def __call__(self, *values: object) -> "Reason":
        return Reason(self, values)


class Need(Struct, frozen=True):
    """What must hold, besides types, for one kernel to be used."""

    engine: str
    values: dict[str, tuple[str, ...]]  # of attributes
    condition: str  # of the build

    def __bool__(self) -> bool:
        return bool(self.engine or self.values or self.condition)

    def __str__(self) -> str:
        clauses = [f"engine {self.engine}"] if self.engine else []
        clauses += [f"{name} {' or '.join(values)}" for name, values in self.values.items()]
        clauses += [f"a build with {self.condition}"] if self.condition else []
        return " and ".join(clauses)


class Needs(Struct, frozen=True):
    """A call must meet one of these."""

    choices: list[Need]

    def __str__(self) -> str:
        return ", or ".join(sorted(set(map(str, self.choices))))


class Details(Struct, frozen=True):
    """What set some calls apart, and the framework's messages for them."""

    calls: list[Observation]

    def __str__(self) -> str:
        pairs = ((describe_call(call), call.message) for call in self.calls)
        said = (f"{case} ({text})" if case and text else case or text for case, text in pairs)
        distinct = list(dict.fromkeys(filter(None, said)))
        more = "; and more" if len(distinct) > _MOST_DETAILS else ""
        return f": {'; '.join(distinct[:_MOST_DETAILS])}{more}" if distinct else ""


class Reason(Struct, frozen=True, gc=False):
    """A kind of reason with its values: other reasons, dicts of types, or anything printable."""

    why: Why
    values: tuple[Any, ...] = ()

    def words(self, this_type: Mapping[str, str] | None = None) -> str:
        if self.why is Why.FOR_THIS_TYPE:
            this_type = self.values[1]
        texts = []
        for value in self.values:
            if type(value) is Reason:
                value = value.words(this_type)
            elif type(value) is dict:
                value = " for this type" if value and value == this_type else for_types(value)
            texts.append(value)
        return str(self.why.value.format(*texts))

    def parts(self) -> Iterator["Reason"]:
        """This reason, and all those that it is made of."""
        yield self
        for value in self.values:
            if isinstance(value, Reason):
                yield from value.parts()


def all_of(reasons: Iterable[Reason]) -> Reason:
    """Join one or more reasons into one, without repeats."""
    first, *others = reasons
    joined, known = first, [first]
    for reason in others:
        if reason not in known:
            joined = Why.ALSO(joined, reason)
            known.append(reason)
    return joined


def describe(types: Mapping[str, str]) -> str:
    return ", ".join([f"{name}={kind}" if name else kind for name, kind in types.items()])


def for_types(types: Mapping[str, str]) -> str:
    return f" for {describe(types)}" if types else ""
