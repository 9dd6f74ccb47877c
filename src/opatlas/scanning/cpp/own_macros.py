"""The dialect for a project's own registration macros, which the `macros` option describes."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from opatlas.model import Operator, Schema, replace
from opatlas.scanning.cpp.comments import documentation
from opatlas.scanning.cpp.dialect import CppArgument, CppCall, Dialect, Registration
from opatlas.scanning.cpp.findings import Findings, bound, found, location, noted
from opatlas.scanning.cpp.limits import Unresolved
from opatlas.scanning.cpp.literals import is_string
from opatlas.scanning.declaration import Arguments, Declaration, Word, text_at, words_at

MacroName = Annotated[str, Meta(pattern=r"^[A-Za-z_]\w*$")]


class OwnMacro(Declaration, frozen=True):
    name: MacroName


class OwnMacroDialect(Dialect):
    name = "C++"

    def __init__(self, macros: Sequence[OwnMacro]) -> None:
        self._macros = {macro.name: macro for macro in macros}
        self.words = self.inert = frozenset(self._macros)

    def read(self, registration: Registration) -> Findings:
        call = registration.call
        macro, at = self._macros[call.name.text], call.name
        yield noted(at, macro.name)
        given, place = _arguments(macro, call), macro.function_argument
        function = call.argument(place).function() if isinstance(place, int) else None
        doc = text_at(given, macro.doc_argument) or documentation(at.gap)
        aliases = tuple(word.text for word in words_at(given, macro.alias_argument))
        for domain, name, overload in map(macro.named, macro.name_words(given)):
            part = Operator(name, domain, aliases=aliases)
            (kernel, *_) = macro.kernels(given, location(at))
            symbol = function.function if function else ""
            kernel = replace(kernel, symbol=symbol, overload=overload or "")
            if kernel.device:
                finding = found(at, replace(part, implementations=(kernel,)))
                yield replace(finding, of_function=not kernel.types)
            if not kernel.device or macro.doc_argument is not None:
                schema = Schema(overload=kernel.overload, doc=doc, location=location(at))
                part = replace(part, schemas=(schema,))
                if function and not kernel.device:
                    yield bound(at, replace(part, implementations=(kernel,)), function)
                else:
                    yield found(at, part)


def _arguments(macro: OwnMacro, call: CppCall) -> Arguments:
    """Only the arguments that the declaration names are evaluated."""
    given = {at: (Word(argument.code, "code"),) for at, argument in enumerate(call.arguments)}
    for place in macro.places:
        if not isinstance(place, int):
            raise Unresolved(f"a macro has no argument `{place}`", "Give its position, from 0.")
        if place != macro.until_argument or place in given:
            given[place] = (_word(call.argument(place)),)
    return dict(given.items())


def _word(argument: CppArgument) -> Word:
    """A macro's argument may be a string or a bare name."""
    is_text = any(is_string(node.text) for node in argument.nodes)
    return Word(argument.text(), "text") if is_text else Word(argument.code.lstrip("&"), "name")
