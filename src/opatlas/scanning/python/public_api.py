"""A library's public functions and classes as operators, from the `api` option."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from msgspec import Struct

from opatlas.model import Implementation, Schema
from opatlas.scanning.python.dialect import Registered, Registration, Use
from opatlas.scanning.python.engines import Engines
from opatlas.scanning.python.interface import Interface, schema_of, unbound
from opatlas.scanning.python.library import Library
from opatlas.scanning.python.outline import UNKNOWN, CallSite
from opatlas.scanning.python.values import PyCall, Value


class Api(Struct, frozen=True, forbid_unknown_fields=True):
    module: str = ""  # `*` matches any text
    base: str = ""  # a class's dotted name, or its last parts
    domain: str = ""


def public(program: Library, engines: Engines, api: Api) -> Iterator[Registered]:
    seen = set()
    for name, value in _subclasses(program, api) if api.base else _exported(program, api.module):
        subject = program.applied_class(value) or value
        if not subject.definition or engines.compiling(subject) or (name, id(subject.node)) in seen:
            continue
        seen.add((name, id(subject.node)))
        site = CallSite(UNKNOWN, subject.definition.line)
        use = Use(program, subject.path, site, PyCall(Value()), subject)
        body = program.body(subject)
        if not (api.base or body.definition):
            continue  # skip a class that cannot be called, such as a configuration
        bodies = [body, *engines.ports_of(subject)] if engines.launched_by(subject) else []
        kernels = tuple(Implementation(symbol=b.name, location=use.place_of(b)) for b in bodies)
        domain = api.domain or subject.name.partition(".")[0]
        spelled = (program.public_name(value) if api.base else value.names[0],)
        schema = _schema(program, use, subject, name)
        yield use, Registration(domain, name, schema, kernels, infers_engine=True, aliases=spelled)


def _exported(program: Library, pattern: str) -> Iterator[tuple[str, Value]]:
    for path in program.files.paths:
        module = program.files.module(path)
        is_private = "*" in pattern and module.rpartition(".")[2].startswith("_")
        if fnmatchcase(module, pattern) and not is_private:
            yield from program.exported(path)


def _subclasses(program: Library, api: Api) -> Iterator[tuple[str, Value]]:
    found: dict[int, Value] = {}
    inherited: set[int] = set()
    words = {api.base.rpartition(".")[2]}
    while words:
        paths, words = program.files.mentioning(words), set()
        for cls in (cls for path in paths for cls in program.definitions(path)):
            ancestors = program.lineage(cls)[1:]
            if id(cls.node) not in found and any(base.is_named(api.base) for base in ancestors):
                found[id(cls.node)] = cls
                inherited.update(id(base.node) for base in ancestors)
                words.add(cls.short_name)
    for cls in found.values():
        module, body = program.files.module(cls.path), program.body(cls).definition
        is_within = not api.module or any(fnmatchcase(module, api.module + e) for e in ("", ".*"))
        is_abstract = id(cls.node) in inherited and (not body or body.stub)
        is_private = cls.short_name.startswith("_") or "<locals>" in cls.name
        if is_within and not (is_abstract or is_private):
            yield cls.short_name, cls


def _schema(program: Library, use: Use, cls: Value, name: str) -> Schema:
    """For `Class.apply`, the schema is that of the static call method without its context."""
    function = program.body(cls).function
    if not (function and program.is_applied(cls)):
        return use.schema(name)
    if function.arguments and function.arguments[0].name in program.conventions.context_parameters:
        function = unbound(function)
    spelled = program.applied_name(name) if name == cls.short_name else name
    return schema_of(Interface(spelled, program.doc(cls), function), use.place_of(cls))
