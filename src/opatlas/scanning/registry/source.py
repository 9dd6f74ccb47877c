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
from opatlas.scanning.links import Links
from opatlas.scanning.python.files import Files
from opatlas.scanning.python.interface import (
    CALL_METHODS,
    NEUTRAL_BASES,
    Interface,
    schema_of,
    unbound,
)
from opatlas.scanning.python.opatlas_registry import DEFAULT_TAG
from opatlas.scanning.python.outline import Definition
from opatlas.scanning.python.syntax import PyArgument, PyFunction, clean_doc

_NESTED = (r"(?m)^[ \t]*(async def|def|class) ",)


class LivePlace(Struct, frozen=True):
    module: str = ""
    name: str = ""
    file: str = ""
    line: int | None = None  # Python keeps none for a class

    @property
    def symbol(self) -> str:
        return f"{self.module}.{self.name}".strip(".")


class LiveSignature(Struct):
    place: LivePlace
    doc: str
    returns: str
    arguments: list[PyArgument]
    bound: list[str]  # the keywords that a partial sets


class LiveMethod(Struct):
    owner: LivePlace
    owner_doc: str
    dataclasses: list[LivePlace]  # those that give it its arguments, the owner last
    static: bool
    function: LiveSignature | None


class LiveValue(Struct):
    place: LivePlace
    name: str
    doc: str
    function: LiveSignature | None = None
    methods: dict[str, LiveMethod] | None = None  # those of a class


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
        unnamed = "models" if variable == "_model_entrypoints" else variable  # as in timm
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
    """An environment may lie inside the checkout, and is no part of its repository."""
    path = Path(file)
    installed = any(map(path.is_relative_to, dump.installed)) or "site-packages" in path.parts
    return path.is_relative_to(dump.package) or not installed


def _linked(operator: Operator, links: Links) -> Operator:
    schema = links.link(operator.schemas[0])
    return replace(
        operator,
        tier=tier_of_path(schema.location.path) if schema.location else "",
        schemas=(schema,),
        implementations=tuple(map(links.link, operator.implementations)),
    )


class _Written:
    """Live objects, with their lines, annotations and defaults as their source has them."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self._definitions: dict[str, dict[str | int, Definition]] = {}

    def operator(self, entry: LiveEntry, domain: str, default: str | None) -> Operator:
        schema = schema_of(self._interface(entry), self._location(entry.value.place))
        schema = replace(schema, tags=(DEFAULT_TAG,) * (entry.name == default))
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
        methods = {
            key: method
            for key, method in value.methods.items()
            if not NEUTRAL_BASES.fullmatch(method.owner.symbol)
        }
        start = methods.get("__init__")
        calls = (self._method(methods[key]) for key in CALL_METHODS if key in methods)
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
            outline = self.files.outline(place.file)
            found = (
                [node.definition for node in outline.nodes if node.definition] if outline else []
            )
            self._definitions[place.file] = {
                each.line if each.function else each.qualified_name: each for each in found
            }
        return self._definitions[place.file].get(place.line or place.name)


def _as_written(live: PyArgument, written: PyArgument | None, bound: list[str]) -> PyArgument:
    """A default's value may be this machine's folder or a secret, so the source's spelling wins."""
    if not written:
        return live
    from_loop = written.default == live.name and live.default != "..."  # as in `lambda n=n:`
    default = live.default if live.name in bound or from_loop else written.default
    return replace(live, annotation=written.annotation, default=default)
