"""What a dialect is asked, and what it answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import ClassVar

from msgspec import Struct

from opatlas.model import Implementation, Location, Operator, Schema, replace
from opatlas.scanning.python.interface import (
    CALL_METHODS,
    NEUTRAL_BASES,
    Interface,
    schema_of,
    unbound,
)
from opatlas.scanning.python.outline import CallSite
from opatlas.scanning.python.syntax import PyFunction
from opatlas.scanning.python.values import PyCall, Value, Values

ArgumentKey = int | str | None
"""An argument's position or keyword."""


class UnresolvedError(Exception):
    """A registration that the source alone does not settle. The message is a clause."""

    names: tuple[str, ...] = ()  # the only operators that it may concern, if that is known
    devices: tuple[str, ...] = ()  # likewise


class InvalidError(UnresolvedError):
    """One that would fail on import too."""


class UnlistedError(UnresolvedError):
    """A registration that is in order, but whose operators no source could list."""


class Registration(Struct, frozen=True):
    """Its locations have absolute paths and no link yet."""

    domain: str
    name: str
    schema: Schema | None = None
    kernels: tuple[Implementation, ...] = ()
    precedence: int = 0  # among schemas under one name; below 0, it only stands in for one
    strict: bool = False  # its registry holds all its kernels, and refuses duplicates
    infers_engine: bool = False  # its registry has no engines, so a kernel's body tells
    aliases: tuple[str, ...] = ()

    @property
    def operator(self) -> Operator:
        schemas = (self.schema,) if self.schema else ()
        return Operator(self.name, self.domain, schemas=schemas, implementations=self.kernels)


class DeviceName(Struct, frozen=True):
    """The name that a tree gives a device which its framework knows by a placeholder."""

    placeholder: str
    name: str


class Engine(Struct, frozen=True):
    """A compiler of kernels that are written in Python."""

    name: str
    package: str
    decorators: tuple[str, ...]  # those that make a function one of its kernels
    device: str  # where they usually run
    ports: tuple[
        tuple[str, str], ...
    ] = ()  # a word in a module's name, and the device it stands for


Answer = Iterable[Registration | DeviceName] | None
"""What a dialect makes of a use: `None` if it is not that dialect's."""


class Use(Struct, frozen=True):
    """`@f`, `@f(...)`, `f(...)(subject)` or `f(...)`, in one form."""

    values: Values
    path: str
    site: CallSite
    call: PyCall
    subject: Value | None = None
    origin: Location | None = None  # the row or the call that its arguments come from

    @property
    def callee(self) -> Value:
        return self.call.callee

    @property
    def location(self) -> Location:
        return Location(self.path, self.site.line)

    @property
    def condition(self) -> str:
        return " and ".join(self.site.conditions)

    def with_subject(self, *places: ArgumentKey) -> "Use":
        """In a plain call, what is registered is one of the arguments."""
        found = self.subject or self.call.get(*places)
        if not found or found.node.kind in ("text", "list"):
            return self
        rest = tuple(argument for argument in self.call.arguments if argument is not found)
        return replace(self, subject=found, call=replace(self.call, arguments=rest))

    def text(self, what: str, *places: ArgumentKey, default: str | None = None) -> str:
        value = self.call.get(*places)
        text = value.text if value else default
        if text is None:
            raise UnresolvedError(f"its {what} is computed")
        return text

    def names(self, spell: Callable[[str], str], *places: ArgumentKey) -> list[str]:
        """The name or names given; else `spell` of the subject's own."""
        given = self.call.get(*places)
        if given and given.text != "":
            names = self.values.texts(given)
        elif self.subject and (self.subject.definition or self.subject.is_external):
            names = [spell(self.subject.short_name)]
        else:
            names = None
        if names is None:
            raise UnresolvedError("its name is computed")
        return names

    def is_instance(self, value: Value, *classes: str) -> bool:
        made = self.values.call(value)
        return bool(made and any(c.is_named(*classes) for c in self.values.lineage(made.callee)))

    def registry_name(self, registry: Value) -> str:
        """The name that a registry was made with, or else that of its variable."""
        made = self.values.call(registry)
        given = made and made.get(0, "name")
        if name := (given and given.text) or registry.short_name:
            return name
        raise UnresolvedError("its registry is not known")

    def place_of(self, value: Value | None) -> Location:
        """Where a value is defined, or failing that, where it is registered."""
        known = value and value.definition
        return Location(value.path, known.line) if value and known else self.location

    def schema(self, name: str, methods: Sequence[str] = CALL_METHODS) -> Schema:
        subject = self.subject or Value()
        if not subject.definition:
            interface = Interface(subject.name if subject.is_external else name)
        elif function := subject.definition.function:
            interface = Interface(subject.definition.name, function.doc, function)
        else:
            interface = _class_interface(self.values, subject, methods)
        return schema_of(interface, self.place_of(subject))

    def kernel(self, device: str, engine: str, value: Value | None) -> Implementation:
        """Under a decorator, a kernel's registration and its body are one place."""
        symbol, place = value.name if value else "", self.place_of(value)
        kernel = Implementation(device, engine, symbol, condition=self.condition, location=place)
        is_apart = place != self.location and not self.site.subject
        return replace(kernel, location=self.location, body=place) if is_apart else kernel

    def entries(
        self, domain: str, spell: Callable[[str], str], *places: ArgumentKey
    ) -> Iterator[Registration]:
        """The subject, under each of its names. Without one, the call only made a decorator."""
        if self.subject:
            for name in self.names(spell, *places):
                yield Registration(domain, name, self.schema(name))
        elif self.site.returned or self.site.looped:
            raise UnresolvedError("what it registers is not known")


class Dialect(ABC):
    """How one library registers operators from Python."""

    patterns: tuple[str, ...] = ()
    """Regular expressions. A call or decorator is read only if its dotted name matches one."""
    wrappers: tuple[str, ...] = ()
    """Functions whose calls `read` understands, so that their own bodies need not be."""
    makers: tuple[str, ...] = ()
    """Functions whose results are registering decorators, under any name."""
    harmless: tuple[str, ...] = ()
    """Regular expressions for decorators that are named as if they registered, and do not."""
    methods: tuple[str, ...] = ()
    """Registering methods. If their object is a parameter or a field, its origin is sought."""
    engines: tuple[Engine, ...] = ()
    frameworks: tuple[str, ...] = ()
    """Those whose operators are called in the way that `operator` knows."""
    foreign_domains: tuple[str, ...] = ()
    """The frameworks' own, which take no doc from a library's wrapper."""
    device_packages: ClassVar[Mapping[str, DeviceName]] = {}
    """Packages that name a device when they are imported."""

    @abstractmethod
    def read(self, use: Use) -> Answer:
        """May raise `UnresolvedError`."""

    def operator(self, callee: Value) -> tuple[str, str] | None:
        """The domain and the name of the operator that a call runs, if it is of this library."""
        return None


def _class_interface(values: Values, cls: Value, methods: Sequence[str]) -> Interface:
    assert cls.definition
    constructor, owner = _method(values, cls, "__init__")
    calls = (_method(values, cls, name)[0] for name in methods)
    inherited = owner.definition if owner and owner.node is not cls.node else None
    return Interface(
        cls.definition.name,
        cls.definition.doc,
        constructor if owner else PyFunction(),
        is_class=True,
        call=next(filter(None, calls), None),
        inherited_doc=inherited.doc if inherited else None,
    )


def _method(values: Values, cls: Value, name: str) -> tuple[PyFunction | None, Value | None]:
    """A method and the class that has it, or may: the search ends at one outside the tree."""
    lineage = [base for base in values.lineage(cls) if not _is_neutral(base)]
    for owner in lineage:
        if not owner.definition:
            return None, owner
        if name in owner.definition.members:
            found = values.at(owner.path, owner.definition.members[name]).definition
            if not (found and found.function):
                return None, owner
            return found.function if found.static else unbound(found.function), owner
        if name == "__init__" and owner.definition.fields is not None:
            return _dataclass_constructor(values, owner), owner
    return None, None


def _dataclass_constructor(values: Values, cls: Value) -> PyFunction | None:
    bases = [base.definition for base in values.lineage(cls) if not _is_neutral(base)]
    if not all(bases):
        return None
    fields = {field.name: field for base in bases[::-1] if base for field in base.fields or ()}
    return PyFunction(tuple(sorted(fields.values(), key=lambda field: field.kind)))


def _is_neutral(base: Value) -> bool:
    return base.is_external and bool(NEUTRAL_BASES.fullmatch(base.name))
