"""The base class of Python dialects, with the types that they receive and return."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import ClassVar

from msgspec import Struct

from opatlas.model import Implementation, Location, Operator, Schema, replace
from opatlas.scanning.python.interface import Conventions, Interface, schema_of, unbound
from opatlas.scanning.python.outline import CallSite
from opatlas.scanning.python.syntax import PyFunction
from opatlas.scanning.python.values import PyCall, Value, Values

ArgumentKey = int | str | None
"""An argument's position or keyword."""


class UnresolvedError(Exception):
    """A registration cannot be read without running the code. The message is a clause."""

    names: tuple[str, ...] = ()  # the only operators that it may concern, if that is known
    devices: tuple[str, ...] = ()  # the only devices that it may concern, if that is known


class InvalidError(UnresolvedError):
    """A registration would also fail when its module is imported."""


class UnlistedError(UnresolvedError):
    """A registration is valid, but no source can list its operators, as with a fallback."""


class Registration(Struct, frozen=True):
    """What one statement says about one operator. Its locations have absolute paths."""

    domain: str
    name: str
    schema: Schema | None = None
    kernels: tuple[Implementation, ...] = ()
    precedence: int = 0  # among schemas of one name the highest wins; below 0 marks a placeholder
    strict: bool = False  # its registry holds all its kernels, and refuses duplicates
    infers_engine: bool = False  # look for each kernel's engine in the kernel's body
    aliases: tuple[str, ...] = ()

    @property
    def operator(self) -> Operator:
        schemas = (self.schema,) if self.schema else ()
        return Operator(self.name, self.domain, schemas=schemas, implementations=self.kernels)


class DeviceName(Struct, frozen=True):
    """A tree's name for a placeholder device, such as `NPU` for `PrivateUse1`."""

    placeholder: str
    name: str


class Engine(Struct, frozen=True):
    """A compiler of kernels that are written in Python."""

    name: str
    package: str
    decorators: tuple[str, ...]  # the decorators that mark a function as its kernel
    device: str  # the device on which its kernels usually run
    ports: tuple[tuple[str, str], ...] = ()  # pairs of a word in a module's name and its device


Answer = Iterable[Registration | DeviceName] | None
"""What a dialect finds in a `Use`. `None` means that the dialect does not recognize it."""


class Use(Struct, frozen=True):
    """A decorator or call that may register: `@f`, `@f(...)`, `f(...)(subject)` or `f(...)`."""

    values: Values
    path: str
    site: CallSite
    call: PyCall
    subject: Value | None = None
    origin: Location | None = None  # the table row or outer call that supplies the arguments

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
        """If nothing is decorated, take the argument at one of `places` as what is registered."""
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
        """The names in the argument at `places`, or else `spell` of the registered thing's name."""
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
        """The name passed to a registry's constructor, or else the name of its variable."""
        made = self.values.call(registry)
        given = made and made.get(0, "name")
        if name := (given and given.text) or registry.short_name:
            return name
        raise UnresolvedError("its registry is not known")

    def place_of(self, value: Value | None) -> Location:
        """The location of a value's definition, or else that of the registration."""
        known = value and value.definition
        return Location(value.path, known.line) if value and known else self.location

    def schema(self, name: str, methods: Sequence[str] | None = None) -> Schema:
        """The registered function's schema. For a class, the first of `methods` gives inputs."""
        subject = self.subject or Value()
        if not subject.definition:
            interface = Interface(subject.name if subject.is_external else name)
        elif function := subject.definition.function:
            interface = Interface(subject.definition.name, function.doc, function)
        else:
            calls = self.values.conventions.call_methods if methods is None else methods
            interface = _class_interface(self.values, subject, calls)
        return schema_of(interface, self.place_of(subject))

    def kernel(self, device: str, engine: str, value: Value | None) -> Implementation:
        """A kernel whose function is `value`. It links to the registration and to the function."""
        symbol, place = value.name if value else "", self.place_of(value)
        kernel = Implementation(device, engine, symbol, condition=self.condition, location=place)
        is_apart = place != self.location and not self.site.subject
        return replace(kernel, location=self.location, body=place) if is_apart else kernel

    def entries(
        self, domain: str, spell: Callable[[str], str], *places: ArgumentKey
    ) -> Iterator[Registration]:
        """Register the decorated or passed function or class, once under each of its names."""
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
    """Helper functions whose calls `read` handles. Their own bodies give no warning."""
    makers: tuple[str, ...] = ()
    """Functions that return a registering decorator, which a project may store under any name."""
    harmless: tuple[str, ...] = ()
    """Regular expressions for decorators that are named as if they registered, and do not."""
    methods: tuple[str, ...] = ()
    """Registering methods. If one is called on a parameter or a field, the scan traces it."""
    engines: tuple[Engine, ...] = ()
    frameworks: tuple[str, ...] = ()
    """The frameworks whose operator calls the method `operator` recognizes."""
    foreign_domains: tuple[str, ...] = ()
    """The frameworks' built-in domains. Their operators never take a doc from a wrapper."""
    device_packages: ClassVar[Mapping[str, DeviceName]] = {}
    """Packages that name a device when they are imported."""
    conventions = Conventions()

    @abstractmethod
    def read(self, use: Use) -> Answer:
        """Interpret one use. Raise `UnresolvedError` if that takes running the code."""

    def operator(self, callee: Value) -> tuple[str, str] | None:
        """The domain and the name of the operator that a call runs, if it is of this library."""
        return None


Registered = tuple[Use, Registration]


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
    """A method and its class. At a base outside the tree, return `None` and that base."""
    for owner in _ancestry(values, cls):
        if not owner.definition:
            return None, owner
        if name in owner.definition.members:
            found = values.at(owner.path, owner.definition.members[name]).definition
            if not (found and found.function):
                return None, owner
            return found.function if found.static else unbound(found.function), owner
        if name == "__init__" and owner.definition.fields is not None:
            return _dataclass_constructor(_ancestry(values, owner)), owner
    return None, None


def _dataclass_constructor(lineage: list[Value]) -> PyFunction | None:
    bases = [base.definition for base in reversed(lineage)]
    fields = {field.name: field for base in bases if base for field in base.fields or ()}
    arguments = tuple(sorted(fields.values(), key=lambda field: field.kind))
    return PyFunction(arguments) if all(bases) else None


def _ancestry(values: Values, cls: Value) -> list[Value]:
    """A class and its ancestors, without those that add no arguments."""
    is_neutral = values.conventions.is_neutral
    return [c for c in values.lineage(cls) if not (c.is_external and is_neutral(c.name))]
