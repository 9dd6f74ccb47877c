"""The `registry` source."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from opatlas.collect import Request, Source, suggest
from opatlas.model import Catalog, Implementation, Location, Operator, replace, tier_of_path
from opatlas.plumbing.errors import OpatlasError
from opatlas.scanning.dialects import installed_dialects
from opatlas.scanning.links import Links
from opatlas.scanning.python.files import Files
from opatlas.scanning.python.interface import Interface, combined, schema_of, unbound
from opatlas.scanning.python.opatlas_registry import DEFAULT_TAG
from opatlas.scanning.python.outline import Definition
from opatlas.scanning.python.syntax import PyArgument, PyFunction, clean_doc

_NESTED = (r"(?m)^[ \t]*(async def|def|class) ",)


class LivePlace(Struct, frozen=True):
    module: str = ""
    name: str = ""
    file: str = ""
    line: int | None = None  # Python does not record the line of a class

    @property
    def symbol(self) -> str:
        return f"{self.module}.{self.name}".strip(".")


class LiveSignature(Struct):
    place: LivePlace
    doc: str
    returns: str
    arguments: list[PyArgument]
    bound: list[str]  # the keywords that a `functools.partial` sets


class LiveMethod(Struct):
    owner: LivePlace
    owner_doc: str
    dataclasses: list[LivePlace]  # the dataclasses whose fields are its arguments, bases first
    static: bool
    function: LiveSignature | None


class LiveValue(Struct):
    place: LivePlace
    name: str
    doc: str
    function: LiveSignature | None = None
    methods: dict[str, LiveMethod] | None = None  # set only for a class


class LiveEntry(Struct):
    name: str
    value: LiveValue
    kernels: list[tuple[str, str, LivePlace]]


class RegistryDump(Struct):
    name: str
    default: str | None
    entries: list[LiveEntry]


class ProbeDump(Struct):
    registries: list[RegistryDump] = []
    package: str = ""
    installed: tuple[str, ...] = ()
    missing: str = ""
    names: list[str] = []


class RegistrySource(Source):
    target = "required"
    options = ("domain", "imports", "path")

    def collect(self, request: Request) -> Catalog:
        dump = _probe(request)
        variable = re.split("[:.]", request.spec.target)[-1]
        unnamed = "models" if variable == "_model_entrypoints" else variable  # timm's registry
        domain = request.option("domain", str, "")

        written = _Written(Files(Path(dump.package).parent, (), _NESTED, request.cache))
        operators = [
            written.operator(entry, domain or registry.name or unnamed, registry.default)
            for registry in dump.registries
            for entry in registry.entries
        ]
        written.files.save()

        own = (file for file in written.files.outlined if _is_own(file, dump))
        links = Links(request.checkout(Path(dump.package).parent), own)
        return Catalog(tuple(_linked(op, links) for op in operators), (links.inspection("python"),))


def _probe(request: Request) -> ProbeDump:
    spec = request.spec
    if not re.fullmatch(r"\w+(\.\w+)*:\w+(\.\w+)*", spec.target):
        raise OpatlasError(
            f"The source `{spec}` does not name an object. Write `registry:package.module:OBJECT`."
        )
    folder = os.path.abspath(request.base / request.option("path", str, "."))
    arguments = (folder, spec.target, *request.option("imports", list[str], []))
    answer = request.probe(Path(__file__).with_name("probe.py"), *arguments, package="it")
    dump = msgspec.convert(answer, ProbeDump)
    if dump.missing:
        remedy = suggest(dump.missing, dump.names) or " Correct the name."
        raise OpatlasError(f"The source `{spec}` finds no `{dump.missing}` there.{remedy}")
    if not dump.registries:
        raise OpatlasError(
            f"The source `{spec}` is not a registry. Name a registry, or a mapping from names to "
            "classes or functions."
        )
    if not any(registry.entries for registry in dump.registries):
        raise OpatlasError(
            f"The registry of the source `{spec}` is empty. List the modules that fill it "
            "under `imports`."
        )
    return dump


def _is_own(file: str, dump: ProbeDump) -> bool:
    """Whether a file is the project's own, and not from an environment inside the checkout."""
    path = Path(file)
    installed = any(map(path.is_relative_to, dump.installed)) or "site-packages" in path.parts
    return path.is_relative_to(dump.package) or not installed


def _linked(operator: Operator, links: Links) -> Operator:
    operator = links.linked(operator)
    place = operator.schemas[0].location
    return replace(operator, tier=tier_of_path(place.path) if place else "")


class _Written:
    """Turns live objects into operators, taking lines, annotations and defaults from source."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self._conventions = combined(each.conventions for each in installed_dialects("python"))
        self._definitions: dict[str, dict[str | int, Definition]] = {}

    def operator(self, entry: LiveEntry, domain: str, default: str | None) -> Operator:
        schema = schema_of(self._interface(entry), self._location(entry.value.place))
        schema = replace(schema, tags=(DEFAULT_TAG,) if entry.name == default else ())
        kernels = tuple(
            Implementation(device, engine, place.symbol, location=self._location(place))
            for device, engine, place in entry.kernels
        )
        return Operator(entry.name, domain, schemas=(schema,), implementations=kernels)

    def _interface(self, entry: LiveEntry) -> Interface:
        value = entry.value
        name = value.name if value.place.name and value.name.isidentifier() else entry.name
        if value.methods is None:
            return Interface(name, clean_doc(value.doc), self._function(value.function))
        is_neutral, call_methods = self._conventions.is_neutral, self._conventions.call_methods
        methods = {key: m for key, m in value.methods.items() if not is_neutral(m.owner.symbol)}
        start = methods.get("__init__")
        calls = (self._method(methods[key]) for key in call_methods if key in methods)
        inherited = start if start and start.owner != value.place else None
        return Interface(
            name,
            clean_doc(value.doc),
            self._method(start) if start else PyFunction(),
            is_class=True,
            call=next(filter(None, calls), None),
            inherited_doc=clean_doc(inherited.owner_doc) if inherited else None,
        )

    def _method(self, method: LiveMethod) -> PyFunction | None:
        classes = filter(None, map(self._definition, method.dataclasses))
        fields = [field for cls in classes for field in cls.fields or ()]
        function = self._function(method.function, fields)
        return function if method.static or not function else unbound(function)

    def _function(
        self, live: LiveSignature | None, fields: Sequence[PyArgument] = ()
    ) -> PyFunction | None:
        if not live:
            return None
        found = self._definition(live.place)
        source = found.function if found else None
        spelled = source.arguments if source else fields
        as_written = {argument.name: argument for argument in spelled}
        arguments = [
            _as_written(given, as_written.get(given.name), live.bound) for given in live.arguments
        ]
        returns = source.returns if source else live.returns
        return PyFunction(tuple(arguments), returns, clean_doc(live.doc))

    def _location(self, place: LivePlace) -> Location | None:
        found = self._definition(place)
        line = found.line if found else place.line
        return Location(place.file, line) if place.file and line else None

    def _definition(self, place: LivePlace) -> Definition | None:
        if not place.file.endswith(".py"):
            return None
        if place.file not in self._definitions:
            nodes = self.files.outline(place.file).nodes
            found = [node.definition for node in nodes if node.definition]
            self._definitions[place.file] = {
                each.line if each.function else each.qualified_name: each for each in found
            }
        return self._definitions[place.file].get(place.line or place.name)


def _as_written(live: PyArgument, written: PyArgument | None, bound: list[str]) -> PyArgument:
    """Prefer the default as it is written: its live value may be a local path or a secret."""
    if not written:
        return live
    from_loop = written.default == live.name and live.default != "..."  # `lambda n=n:` in a loop
    default = live.default if live.name in bound or from_loop else written.default
    return replace(live, annotation=written.annotation, default=default)
