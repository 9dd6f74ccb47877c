"""A project's own decorators, from the `decorators` option."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta, Struct

from opatlas.model import replace
from opatlas.registry import snake_case
from opatlas.scanning.python.dialect import Answer, ArgumentKey, Dialect, Registration, Use
from opatlas.scanning.python.values import Value

DottedName = Annotated[str, Meta(pattern=r"^@?\w+(\.\w+)*$")]


class Decorator(Struct, frozen=True, forbid_unknown_fields=True):
    name: DottedName  # the full dotted name, or only its last parts
    domain: str = ""
    snake_case: bool = False
    name_argument: int | str | None = None
    device_argument: int | str | None = None
    engine_argument: int | str | None = None


class DeclaredDecorator(Dialect):
    def __init__(self, decorator: Decorator) -> None:
        self.decorator = decorator
        self.wrappers = (decorator.name.removeprefix("@"),)
        self.patterns = (self.wrappers[0].rpartition(".")[2],)

    def read(self, use: Use) -> Answer:
        return self._registrations(use) if use.callee.is_named(*self.wrappers) else None

    def _registrations(self, use: Use) -> Iterator[Registration]:
        declared = self.decorator
        given = dict[ArgumentKey, Value](enumerate(use.call.arguments)) | use.call.keywords
        position = declared.name_argument
        name_at: list[int | str] = [0, "name"] if position is None else [position]
        defined = (place for place, v in given.items() if v.definition or v.is_external)
        if (subject := use.call.get(next(defined, None))) and not use.subject:
            name_at = [place for place in name_at if use.call.get(place) is not subject]
            use = replace(use, subject=subject)
        elif not use.subject and len(given) > 1:
            use = replace(use, subject=use.call.all_arguments[-1])
        domain = declared.domain or use.callee.name.partition(".")[0]
        spell = snake_case if declared.snake_case else str
        # A method's name includes its class, because several classes may have that method.
        cls = _class_around(use.subject)
        for entry in use.entries(domain, lambda name: f"{cls}.{spell(name)}".lstrip("."), *name_at):
            if "::" in entry.name:
                namespace, _, name = entry.name.partition("::")
                entry = replace(entry, domain=namespace or domain, name=name)
            if not (devices := use.call.get(declared.device_argument)):
                yield entry
                continue
            engine = use.text("engine", declared.engine_argument, default="")
            names = use.values.texts(devices) or [use.text("device", declared.device_argument)]
            kernels = tuple(use.kernel(device, engine, use.subject) for device in names)
            yield replace(entry, kernels=kernels, precedence=-1)


def _class_around(subject: Value | None) -> str:
    definition = subject.definition if subject else None
    if not (definition and definition.function):
        return ""
    return definition.qualified_name.rpartition("<locals>.")[2].rpartition(".")[0]
