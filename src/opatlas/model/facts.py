"""The facts that sources report and everything else consumes.

Empty text, an empty collection and `None` all mean "not known", unless a field says otherwise.
Field names are those of the JSON format and of `snapshot/snapshot.proto`.
"""

import re
from functools import cache, lru_cache
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from opatlas.model.tiers import TIERS

UNKNOWN_TYPE = "?"
SOURCE_TREE = "source tree"  # the `build` of an inspection that read code
DEFINITIONS = "definitions"  # the `build` of one that read a language which has no kernels
SUPPORT_TABLE = "support table"  # the `framework` of one that read a grid of results
UNNAMED_DEVICE = "default"  # the device of such a grid, if it names none
CONVERTER = "converter"  # the `framework` of a list of another framework's operators
DOC_LIMIT = 200_000  # characters in one doc or description

# The traits of a kernel that bear on a verdict.
ANY_DEVICE = "any device"  # it serves every device that has no kernel of its own
ANY_OVERLOAD = "any overload"  # it is registered under the operator's name alone
ON_HOST = "on host"  # it is registered for a device, but computes on the CPU
RAISES = "raises"  # it only raises an error
AUTOMATIC = "chosen automatically"  # a caller need not ask for its engine

Evidence = Literal["measured", "registered", "source", "declared", "hinted", ""]
"""How a fact is known: from a call, a live registry, a tree, a manifest, or a kernel's body."""
EVIDENCE: tuple[Evidence, ...] = get_args(Evidence)  # strongest first

Version = int | str
"""A version of an operator: an opset number, or a library's own numbering such as "1.10"."""
Release = str
"""A release of a framework or a library, such as "1.32.0". Empty if it is not known."""
UNRELEASED: Release = "unreleased"  # the working tree, which is newer than every tag
Builds = tuple[str, ...]
"""The `Inspection.id` of each build that reported a fact, newest first. Sources leave it empty."""


def as_version(written: str) -> Version:
    """A whole number that fits 64 bits is an opset; any other text stays."""
    return int(written) if re.fullmatch(r"0|[1-9][0-9]{0,17}", written) else written


@lru_cache(maxsize=4096)
def version_key(version: Version | None) -> tuple[int, ...]:
    """Sort key under which 1.9 comes before 1.10, and no version before any."""
    if isinstance(version, int):
        return (version,)
    return tuple(map(int, re.findall(r"[0-9]{1,18}", version))) if version else ()


@cache
def release_parts(release: Release) -> tuple[tuple[int, ...], int, tuple[int, ...]]:
    """A release's numbers, its stage (negative for a pre-release), and its suffix's numbers."""
    head, suffix = re.findall(r"(?s)\D*([0-9.]*)(.*)", release)[0]
    early = re.match(r"(?i)[-_]?(?:(rc|pre)|(b(?!uild))|(a)|(dev|nightly))", suffix)
    return version_key(head), -(early.lastindex or 0) if early else 0, version_key(suffix)


@cache
def release_key(release: Release) -> tuple[object, ...]:
    """Sort key under which 1.9 comes before 1.10b2, that before 1.10rc1, and that before 1.10."""
    return release == UNRELEASED, *release_parts(release), release


class Fact(Struct, frozen=True, forbid_unknown_fields=True, gc=False):
    """Base of the model: immutable, compared by value, and free of cycles."""


class Location(Fact, frozen=True):
    """A place in a repository. `path` is relative to its root and never names a machine."""

    path: str
    line: int | None = None
    url: str | None = None


class Parameter(Fact, frozen=True):
    """An input or an output."""

    name: str = ""
    type: str = ""  # a concrete type, or the name of a type constraint
    description: str = ""
    optional: bool = False
    default: str | None = None
    variadic: Literal["", "uniform", "mixed"] = ""  # a list of values of one type, or of several
    length: str = ""  # the attribute that gives a variadic parameter's length
    min_length: int | None = None
    traits: tuple[str, ...] = ()  # "reference", "resource", "mutated", "keyword-only", ...


class Attribute(Fact, frozen=True):
    """A setting of an operator that is not a data input."""

    name: str
    type: str = ""
    default: str | None = None  # as a reader should see it; a string carries no quotes
    required: bool = False
    inferred_from: tuple[str, ...] = ()  # the inputs that fix it, so that callers do not pass it
    description: str = ""
    allowed: tuple[str, ...] = ()
    minimum: int | None = None
    traits: tuple[str, ...] = ()  # "type parameter", "list length", "keyword-only", ...


class TypeConstraint(Fact, frozen=True):
    """A type parameter and the types that the specification allows for it (none listed: any)."""

    name: str
    types: tuple[str, ...] = ()
    description: str = ""
    limit: str = ""  # what it allows in the framework's words, where the types cannot be listed


class Call(Fact, frozen=True):
    """A use of an operator, with the type of each argument: empty if it is left out."""

    name: str
    domain: str = ""
    inputs: tuple[str, ...] = ()  # a type, `UNKNOWN_TYPE`, or a type parameter of the caller
    outputs: tuple[str, ...] = ()


class Expansion(Fact, frozen=True):
    """A function body: the operators that a runtime calls if it has no kernel for this one."""

    since: int | None = None  # the first opset that has this body; a later body replaces it
    types: dict[str, tuple[str, ...]] = {}  # the types it is for; a parameter not named may be any
    calls: tuple[Call, ...] = ()  # for default attributes; empty if the body is not known
    until: int | None = None  # the last opset in which the operators that it calls are the same


class Schema(Fact, frozen=True):
    """One version or overload of an operator's interface."""

    version: Version | None = None
    overload: str = ""
    doc: str = ""  # the upstream text, unchanged
    doc_syntax: Literal["markdown", "rst"] = "markdown"  # "rst" covers Google and NumPy style
    doc_base: str = ""  # the URL that relative links start from, if not that of `location`
    deprecated: bool = False
    deprecation: str = ""  # since when, and what to use instead
    stateful: bool = False
    pure: bool | None = None
    effects: tuple[str, ...] = ()  # why it is not pure, each a clause: "it is marked stateful"
    location: Location | None = None
    signature: str = ""  # the framework's own spelling; without one, pages derive it
    inputs: tuple[Parameter, ...] = ()
    outputs: tuple[Parameter, ...] = ()
    attributes: tuple[Attribute, ...] = ()
    type_constraints: tuple[TypeConstraint, ...] = ()
    tags: tuple[str, ...] = ()
    facts: dict[str, tuple[str, ...]] = {}  # what else the framework states, by display label
    borrowed: bool = False  # a copy of another project's schema, which yields to the original
    expansions: tuple[Expansion, ...] = ()
    builds: Builds = ()
    definition: str = ""  # a function's body as the framework prints it; no rule reads it

    @property
    def key(self) -> tuple[Version | None, str]:
        return self.version, self.overload

    def without_docs(self) -> "Schema":
        """Only what a caller depends on."""
        lists = {
            name: tuple(replace(item, description="") for item in getattr(self, name))
            for name in ("inputs", "outputs", "attributes", "type_constraints")
        }
        return replace(self, doc="", doc_base="", location=None, **lists)

    @property
    def is_placeholder(self) -> bool:
        """Whether it only says that a converter names the operator."""
        return self.borrowed and replace(self, overload="", builds=()) == Schema(borrowed=True)


class Implementation(Fact, frozen=True):
    """One registered kernel. It runs every combination of its own `types`, and no other."""

    device: str = ""  # empty for a composite kernel, or where the device is not known
    engine: str = ""  # empty for the default engine
    symbol: str = ""
    overload: str = ""
    condition: str = ""  # the build condition under which it exists
    versions: tuple[Version, Version | None] | None = None  # first and last; no last: open-ended
    types: dict[str, tuple[str, ...]] = {}
    types_known: bool = False  # a type parameter missing from `types` is free, not unknown
    constraints: dict[str, tuple[str, ...]] = {}  # on values that are not types, such as a layout
    composite: bool = False  # written in terms of other operators, for no device of its own
    location: Location | None = None  # of its registration
    evidence: Evidence = ""  # by default, that of its source
    body: Location | None = None  # where its function is defined
    hints: dict[str, tuple[str, ...]] = {}  # by argument: types that its body dispatches on
    traits: tuple[str, ...] = ()  # `ANY_DEVICE`, `ON_HOST`, `RAISES`, or any other remark
    builds: Builds = ()

    @property
    def identity(self) -> tuple[object, ...]:
        """A key that is equal when two sources report the same kernel."""
        lists = (self.types | self.constraints).items()
        limits = frozenset((name, frozenset(values)) for name, values in lists)
        place = self.device, self.engine, self.overload, self.composite
        return *place, self.versions, self.condition, limits


class Condition(Fact, frozen=True):
    """One property of a measured call, which a call in a model may have too."""

    kind: Literal[
        "equals",  # the argument has `value`
        "above",  # the argument is greater than `value`
        "given",  # at least one of the arguments is passed
        "omitted",  # none of the arguments is passed
        "integer",  # the number is written as an integer, such as 0
        "floating",  # the number is written as a floating-point number, such as 0.0
        "rank",  # the input has `value` dimensions
        "constant",  # the model holds all these inputs as constants
        "computed",  # the model computes at least one of these inputs
        "named",  # the model gives one of these inputs the name that it has in the schema
        "scalar",  # an input or a result has no dimensions
        "empty",  # an input or a result has no elements
        "single",  # it has only one input, where it takes any number
        "alone",  # the node is the only one in its model
        "surrounded",  # the node is part of a larger model
        "other",  # `value` describes it to a reader, and no rule can check it
    ]
    names: tuple[str, ...] = ()  # of the arguments that it is about
    value: str = ""  # spelled like `Attribute.default`


class Case(Fact, frozen=True):
    """The calls that meet all these conditions."""

    conditions: tuple[Condition, ...]
    # A "default" case is what a caller gets without setting anything. An "unusual" one is an edge
    # case: its failure does not make the verdict partial.
    usage: Literal["default", "unusual", ""] = ""


class Comparison(Fact, frozen=True):
    """How the results of calls compared with those of a reference."""

    result: Literal["agrees", "differs"]
    reference: str = ""  # what computed the expected values
    only_extreme_inputs: bool = False  # ordinary inputs gave the right result
    # The values of the call that differed most, as text.
    worst_input: str = ""
    worst_result: str = ""
    worst_expected: str = ""
    script: str = ""  # Python that repeats that call
    cases: tuple[Case, ...] = ()  # what sets the differing calls apart from those that agreed


Stage = Literal["convert", "load", "run", ""]


class Observation(Fact, frozen=True):
    """One call that was made, or several that went alike. It holds for the build that made it.

    A failure is `refused` only if the same call ran in another type or on another device.
    If no call ran at all, the samples may be at fault, and one observation says `failed`.
    """

    device: str
    outcome: Literal["ran", "fallback", "refused", "crashed", "failed"]  # fallback: ran elsewhere
    types: dict[str, str] = {}  # by type parameter, or else by argument, in the schema's order
    overload: str = ""
    version: Version | None = None
    message: str = ""  # the framework's own words
    detail: str = ""  # free words, shown in place of those for `cases`; no rule reads them
    calls: tuple[str, ...] = ()  # the operators that it was seen to call, as `domain:name`
    cases: tuple[Case, ...] = ()  # what sets it apart from other outcomes in the same types
    sample: str = ""  # the measuring script's name for the call; empty for its first sample
    # The stage that failed. With the outcome "ran", "convert" means: converted, and not run here.
    stage: Stage = ""
    comparison: Comparison | None = None  # `None` if the results were not compared
    builds: Builds = ()
    evidence: Evidence = ""  # set only if no call was made, and a table states the outcome


class Example(Fact, frozen=True):
    code: str
    title: str = ""
    language: str = "python"
    builds: Builds = ()


class Operator(Fact, frozen=True):
    name: str
    domain: str = ""
    tier: str = ""  # the source's default; empty for the first tier
    schemas: tuple[Schema, ...] = ()  # oldest first
    implementations: tuple[Implementation, ...] = ()
    examples: tuple[Example, ...] = ()
    conflicts: tuple[str, ...] = ()  # what another source said, and merging did not keep
    observations: tuple[Observation, ...] = ()
    aliases: tuple[str, ...] = ()  # what programs call it, the usual name first: `torch.add`

    @property
    def key(self) -> tuple[str, str]:
        return self.domain, self.name

    @property
    def qualified_name(self) -> str:
        return f"{self.domain}:{self.name}" if self.domain else self.name

    @property
    def current(self) -> tuple[Schema, ...]:
        """The newest schema of each overload."""
        if len(self.schemas) < 2:
            return self.schemas
        return tuple({schema.overload: schema for schema in self.schemas}.values())

    @property
    def overloads(self) -> set[str]:
        """Those of its schemas and kernels, as `domain:name` or `domain:name.overload`."""
        named = {s.overload for s in self.schemas} | {k.overload for k in self.implementations}
        return {f"{self.qualified_name}.{name}".removesuffix(".") for name in named or {""}}


class Opset(Fact, frozen=True):
    """The newest version of a domain that a framework knows."""

    domain: str
    newest: int = 0
    # If the framework has its own copy of the domain: the versions that it has of each operator.
    schemas: dict[str, tuple[int, ...]] = {}

    @property
    def stored_schemas(self) -> list[str]:
        """As snapshots and manifests have them, such as "Conv 11"."""
        return [f"{name} {version}" for name, of in self.schemas.items() for version in of]


class Unread(Fact, frozen=True):
    """Something that may hold a registration and was not read. It turns a "no" into "unknown"."""

    reason: str  # a clause, with no path of this machine: "csrc/a.cu could not be read"
    names: tuple[str, ...] = ()  # the only operators that it may concern, if that is known
    devices: tuple[str, ...] = ()  # the only devices that it may concern, if that is known
    file: str = ""  # the path that was not read, if the repository's readers can see it
    private: bool = False  # the file is one that they cannot see, so no fact may name it
    digests: tuple[str, ...] = ()  # hashes of the operators that it declares, if it holds no kernel

    def may_concern(self, operator: Operator, device: str) -> bool:
        """Whether it may hold a kernel of the operator for the device."""
        if self.digests:
            return False
        is_named = operator.name in self.names or operator.qualified_name in self.names
        return (is_named or not self.names) and (device in self.devices or not self.devices)


class Inspection(Fact, frozen=True):
    """One build that a source looked at, and how much of it the source saw.

    It keeps "not inspected" from being shown as "not supported".
    """

    framework: str
    version: Release = ""
    build: str = ""
    devices: tuple[str, ...] = ()  # those whose kernels were seen in full
    domains: tuple[str, ...] = ()  # the domains that it covers; by default, all of the source's
    repository: str = ""
    revision: str = ""
    opsets: tuple[Opset, ...] = ()
    model_format: int | None = None  # the newest version of its model file format that it loads
    only: tuple[str, ...] = ()  # if given, `devices` holds just for these `Operator.overloads`
    evidence: Evidence = ""  # by default, that of its source
    unread: tuple[Unread, ...] = ()
    measured: tuple[str, ...] = ()  # the devices on which calls were made
    hardware: str = ""  # the processor or accelerator that made those calls
    options: dict[str, str] = {}  # the settings of the device or backend for those calls
    library: str = ""  # set if `version` is a release of this library, not of the framework
    id: str = ""  # facts point to their builds by this; it is filled in when a source has run
    is_backend: bool = False  # `library` was handed the framework's models, and is `measured`
    computes_in: dict[str, str] = {}  # the types that it silently replaces by narrower ones
    follows: Release = ""  # the library's last release before `version`, even if it was not read

    @property
    def lineage(self) -> tuple[str, str]:
        """Builds with one lineage are releases of the same software."""
        return ("", self.library) if self.library else (self.framework, "")

    @property
    def name(self) -> str:
        """The software and its release, for a reader."""
        if self.build == SOURCE_TREE and not self.version:  # `framework` only names its dialect
            return self.repository.rstrip("/").rpartition("/")[2] or "source code"
        return f"{self.library or self.framework} {self.version}".strip()

    @property
    def setup(self) -> str:
        """The hardware and the options of its calls, for a reader."""
        options = (f"{name}={value}" for name, value in sorted(self.options.items()))
        return ", ".join(filter(None, (self.hardware, *options)))

    @property
    def narrowing(self) -> str:
        """`computes_in` as a predicate, for a reader."""
        steps = (f"{kind} in {narrow}" for kind, narrow in sorted(self.computes_in.items()))
        return f"computes {' and '.join(steps)}" if self.computes_in else ""

    @property
    def known_devices(self) -> tuple[str, ...]:
        """The devices that it saw in full or measured."""
        return self.devices + self.measured

    def covers(self, domain: str) -> bool:
        return not self.domains or domain in self.domains


class Catalog(Fact, frozen=True):
    operators: tuple[Operator, ...] = ()
    inspected: tuple[Inspection, ...] = ()
    tiers: tuple[str, ...] = TIERS  # the labels of `Operator.tier`, most important first
