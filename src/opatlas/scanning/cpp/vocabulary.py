"""The names that can register something: the dialects' words, and the macros that wrap them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import filter as matching

from opatlas.scanning.cpp.dialect import Dialect
from opatlas.scanning.cpp.macros import Macro, parse_macro
from opatlas.scanning.cpp.source_file import Directive
from opatlas.scanning.cpp.tokens import texts
from opatlas.scanning.cpp.translation_unit import parse_define
from opatlas.scanning.cpp.word_search import Search

_REGISTERS = re.compile(
    r"REGISTER|REGISTRAR|_LIBRARY(_|$)|(^|_)(REG|BIND|EXPOSE)(_|$)|EXPORT_\w*(FUNC|OP|KERNEL)|_MODULE$|_HANDLER"
    r"|(DEFINE|DECLARE|ADD|BUILD|CREATE)_(\w+(?<!ARY)_)?(OP|OPERATOR|LAYER)$"
)
_TELLING = re.compile(r"\w{5}")


def mentions(definition: Directive) -> set[str]:
    """Return the identifiers in a macro's body. One that is pasted with `##` becomes a glob."""
    words = definition.words - {definition.name}
    if "##" in definition.rest:
        macro = parse_macro(definition)
        parameters = macro.parameters or ()
        code = " ".join("*" if word in parameters else word for word in texts(macro.body))
        pasted = re.findall(r"[\w*]+", code.replace(" ## ", ""))
        words.update(word for word in pasted if _TELLING.search(word))
    return words


class Vocabulary:
    def __init__(
        self,
        dialects: Sequence[Dialect],
        macros: Iterable[Mapping[str, Sequence[str]]],
        shared: set[str],
        lookalikes: set[str],
        shaped: Mapping[str, str],
    ) -> None:
        """`macros` lists, by file, the words in each macro. `shared` names the headers' macros.

        `shaped` are the words that the dialects' shapes found, each with its dialect's name.
        """
        self.dialects = {word: dialect for dialect in dialects for word in dialect.words}
        self.rewriters = {name: f for dialect in dialects for name, f in dialect.rewriters.items()}
        self._all = dialects
        self._registering = {word for d in dialects for word in (d.words - d.classes) | d.methods}
        self._fallbacks: dict[str, Macro | None] = {}
        self.defined: set[str] = set()
        users: dict[str, list[str]] = {}
        self._inert = {word for dialect in dialects for word in dialect.inert}
        for table in macros:
            self.defined.update(table)
            for name, words in table.items():
                for word in () if name in self._inert else words:
                    users.setdefault(word, []).append(name)
        undefined = lookalikes - self.defined
        self.words = _closure({*self.dialects, *undefined}, users)
        by_name = {dialect.name: dialect for dialect in dialects}
        # A macro that only matches a dialect's `shapes` pattern is a guess, unless it is known.
        self.guessed = shaped.keys() - self.words - self._inert
        self.dialects |= {word: by_name[shaped[word]] for word in self.guessed}
        self._inert |= (guessed_macros := {word for word in self.guessed if word.isupper()})
        self.words |= self.guessed | _closure(guessed_macros, users)
        outside = (w for w in users.keys() - self.defined if w.isupper() and "*" not in w)
        self._wrap_outside = _closure(
            {word for word in outside if _REGISTERS.search(word) and self.is_unknown(word)}, users
        )
        self.search = Search(self.words, frozenset(word for d in dialects for word in d.classes))
        self.expected = (undefined | (shared & self.words)) - self.dialects.keys()
        """Macros that register something. A call of one that is not defined is reported."""

    def is_frameworks(self, definition: Directive) -> bool:
        """Whether this defines a framework macro, which a dialect reads instead of expanding it."""
        if definition.name in self._inert:
            return True
        is_word = definition.name in self.dialects
        return is_word and self._registering.isdisjoint(texts(definition.tokens[1:]))

    def is_unknown(self, name: str) -> bool:
        """Whether a macro is unknown to every dialect, and wraps none of their words."""
        known = name in self.words or name in self._inert or self.fallback(name)
        return not (known or any(dialect.harmless.fullmatch(name) for dialect in self._all))

    def looks_registering(self, name: str) -> bool:
        """Whether a macro, or an undefined one that it calls, is named as if it registers."""
        return name in self._wrap_outside or bool(_REGISTERS.search(name))

    def fallback(self, name: str) -> Macro | None:
        if name not in self._fallbacks:
            rest = next(filter(None, (dialect.macro(name) for dialect in self._all)), None)
            self._fallbacks[name] = parse_macro(parse_define(name + rest)) if rest else None
        return self._fallbacks[name]


def _closure(words: set[str], users: dict[str, list[str]]) -> frozenset[str]:
    patterns = {word for word in users if "*" in word}
    new, passes = set(words), 0
    while new:
        # Match pasted names only in the first three levels of wrappers, to keep time linear.
        pasted = {p for p in patterns if matching(new, p)} if (passes := passes + 1) < 4 else set()
        new = {name for word in new | pasted for name in users.get(word, ())} - words
        words |= new
    return frozenset(words)
