"""A project's own decorators, from the `decorators` option."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta

from opatlas.model import replace
from opatlas.registry import snake_case
from opatlas.scanning.declaration import Declaration, Word, text_at, words_at
from opatlas.scanning.python.dialect import (
    Answer,
    ArgumentKey,
    Dialect,
    Registration,
    UnresolvedError,
    Use,
)
from opatlas.scanning.python.values import Value

DottedName = Annotated[str, Meta(pattern=r"^@?\w+(\.\w+)*$")]


class Decorator(Declaration, frozen=True):
    name: DottedName  # the full dotted name, or only its last parts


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
        declared = replace(declared, domain=declared.domain or use.callee.name.partition(".")[0])
        spell = snake_case if declared.snake_case else str
        # A method's name includes its class, because several classes may have that method.
        cls = _class_around(use.subject)
        words = {place: _words(use, place) for place in declared.places - set(name_at)}
        aliases = tuple(word.text for word in words_at(words, declared.alias_argument))
        for entry in use.entries("", lambda name: f"{cls}.{spell(name)}".lstrip("."), *name_at):
            domain, name, overload = replace(declared, snake_case=False).named(
                Word(entry.name, "text")
            )
            schema = replace(use.schema(name), overload=overload or "")
            schema = replace(schema, doc=text_at(words, declared.doc_argument) or schema.doc)
            own = use.kernel("", "", use.subject)
            kernels = tuple(
                replace(
                    own,
                    device=k.device,
                    engine=k.engine,
                    versions=k.versions,
                    overload=schema.overload,
                )
                for k in declared.kernels(words, use.location)
                if k.device
            )
            yield Registration(domain, name, schema, kernels, -1 if kernels else 0, aliases=aliases)


def _words(use: Use, place: int | str) -> tuple[Word, ...]:
    value = use.call.get(place)
    if not value or value.node.kind == "constant":
        return (Word(value.node.text, "number"),) if value else ()
    if (texts := use.values.texts(value)) is None and place != 0:
        raise UnresolvedError(f"its argument `{place}` is computed")
    return tuple(Word(text, "text") for text in texts or ())


def _class_around(subject: Value | None) -> str:
    definition = subject.definition if subject else None
    if not (definition and definition.function):
        return ""
    return definition.qualified_name.rpartition("<locals>.")[2].rpartition(".")[0]
