"""Finding the Python functions and classes that wrap compiled operators."""

import re
from collections.abc import Iterator

from msgspec import Struct

from opatlas.model import DOC_LIMIT, Operator, replace
from opatlas.prose import is_documented
from opatlas.scanning.python.dialect import Dialect
from opatlas.scanning.python.library import Library
from opatlas.scanning.python.outline import CallSite
from opatlas.scanning.python.thin_wrappers import CallingFunction, calling_function
from opatlas.scanning.python.values import Value

Key = tuple[str, str]
_DEPTH = 3  # the most functions that may lie between a wrapper and its operator
# Matches the usual names of a compiled module, or of a function that loads one.
_EXTENSION = re.compile(
    r"(^|_)(c|cpp|cxx|cuda\w*|ext|extension|gpu|backend|kernels?|lib\w*|module|mod|native|ops?|load\w*)"
    r"\d*(_|$)"
)
_FILLERS = {"apply", "cpp", "cuda", "fn", "forward", "func", "function", "fwd", "impl", "op"}
_FILLERS |= {"cpu", "gpu", "kernel", "of", "the", "wrapper"}
_BACKWARD = {"backward", "bwd", "grad"}


class Wrapper(Struct, frozen=True):
    value: Value
    name: str  # the dotted name under which users call it
    doc: str  # empty unless it is worth showing
    is_namesake: bool  # it has the operator's name, ignoring words such as `forward`
    distance: int
    passed: frozenset[str] = frozenset()  # the parameters that reach the operator unchanged


class Wrappers:
    def __init__(
        self, program: Library, dialects: list[Dialect], operators: list[Operator], bound: set[Key]
    ) -> None:
        """`bound` are the operators that are attributes of a compiled module, as with pybind11."""
        self._program, self._dialects = program, dialects
        self._keys = {operator.key for operator in operators}
        self._bound: dict[str, list[Key]] = {}
        for key in sorted(bound):
            self._bound.setdefault(key[1], []).append(key)
        self._symbols = {
            kernel.symbol: operator.key
            for operator in operators
            for kernel in operator.implementations
            if "." in kernel.symbol and not kernel.body and kernel.evidence == "source"
        }
        self.calls: dict[Key, list[tuple[str, CallSite]]] = {}
        self._called: dict[
            int, set[Key]
        ] = {}  # for each function's id, the operators that it calls
        words = {key[1] for key in self._keys} | {s.rpartition(".")[2] for s in self._symbols}
        for path in self._candidates(words):
            outline = program.outline(path)
            for site in outline.calls():
                if site.owner and (found := self._operator(path, site, words)):
                    self.calls.setdefault(found, []).append((path, site))
                    self._called.setdefault(id(outline.nodes[site.owner]), set()).add(found)

    def _candidates(self, words: set[str]) -> list[str]:
        """The files that name an operator with its domain, or a compiled function by itself."""
        files = self._program.files
        loose = {*self._bound, *(symbol.rpartition(".")[2] for symbol in self._symbols)}
        names = "|".join(sorted({re.escape(name) for _, name in self._keys}))
        domains = sorted({re.escape(domain) for domain, _ in self._keys if domain})
        holders = self._program.conventions.operator_holders
        patterns = [rf"{holder}\.(?:{names})\b" for holder in (*holders, *domains)]
        patterns += [rf"{holder}\.{domain}\b[^.]" for holder in holders for domain in domains]
        paths = files.mentioning(words)
        anywhere = set(files.mentioning(loose, paths))
        return [path for path in paths if path in anywhere or files.matches(path, patterns)]

    def of(self, key: Key) -> Iterator[Wrapper]:
        """An operator's wrappers, nearest first. Functions that merely use it are left out."""
        program = self._program
        steps = [calling_function(program, path, site) for path, site in self.calls.get(key, ())]
        seen: set[int] = set()
        for distance in range(_DEPTH + 1):
            above: list[CallingFunction] = []
            for each in sorted(steps, key=lambda each: not each.is_thin):
                if id(each.function.node) in seen:
                    continue
                seen.add(id(each.function.node))
                if not self._called.get(id(each.function.node), set()) <= {key}:
                    each = replace(each, is_thin=False)
                owner = program.entered_through(each.function)
                if "<locals>" in owner.name:  # a nested function: the enclosing one may return it
                    above.append(CallingFunction(program.around(owner)))
                elif owner.definition:
                    wrapper = self._wrapper(owner, each, key, distance)
                    yield from [wrapper] if wrapper else ()
                    if distance < _DEPTH and (wrapper or not program.doc(owner)):
                        uses = program.uses(owner, is_near=not each.is_thin)
                        above += (calling_function(program, *use).after(each) for use in uses)
            steps = above

    def _wrapper(
        self, owner: Value, reached: CallingFunction, key: Key, distance: int
    ) -> Wrapper | None:
        own, words = _words(owner.short_name), _words(key[1])
        is_namesake = "".join(own) in ("".join(words), "".join(words) + "2d")
        is_same_pass = _BACKWARD.isdisjoint(words) == _BACKWARD.isdisjoint(own)
        is_layer = owner.is_class and not self._program.is_applied(owner)
        # `nms3d` wraps `iou3d_nms3d`, provided that it calls no other operator.
        is_alone = self._called.get(id(reached.function.node)) == {key}
        is_shorter = words[-len(own) :] == own and is_alone
        is_close = is_shorter or (reached.is_thin and not is_layer)
        if not (is_namesake or (is_same_pass and is_close)):
            return None
        name, doc = self._program.public_name(owner), self._program.doc(owner)
        doc = doc if is_documented(doc) and len(doc) <= DOC_LIMIT else ""
        return Wrapper(owner, name, doc, is_namesake, distance, reached.passed)

    def _operator(self, path: str, site: CallSite, words: set[str]) -> Key | None:
        program, outline = self._program, self._program.outline(path)
        position = outline.nodes[site.node].parts[0]
        written = outline.plain(position)
        if written.kind == "call" and len(written.parts) == 2:  # as in `lazy_function("name")(...)`
            name = outline.plain(written.parts[1])
            is_own = name.kind == "text" and program.at(path, written.parts[0]).definition
            return _among(self._bound.get(name.text, []), []) if is_own else None
        spelling = outline.spelling(position).split(".")
        if words.isdisjoint(spelling[-2:]):
            return None
        callee = program.at(path, position)
        for dialect in self._dialects:
            if key := dialect.operator(callee):
                return key if key in self._keys else None
        if callee.definition:
            return self._symbols.get(callee.name)
        keys = self._bound.get(callee.attribute or callee.short_name, [])
        if not (keys and callee.owner):
            return None
        holders = self._holders(callee.owner, path)
        named = [key for key in keys if key[0].rpartition(".")[2] in holders]
        is_extension = any(_EXTENSION.search(_snake(holder)) for holder in holders)
        return _among(named or (keys if is_extension else []), holders)

    def _holders(self, owner: Value, path: str) -> list[str]:
        """For a call `owner.f()`, the names of `owner`. Empty if it belongs to another library."""
        program = self._program
        package = program.files.module(path).partition(".")[0]
        if owner.is_external and owner.name.startswith(f"{package}."):
            return ["module", owner.short_name]  # it has no Python file, so it is compiled
        if owner.is_external:
            return [] if "." in owner.name else [owner.name]
        if owner.definition or owner.node.kind in ("parameter", "self", "element"):
            return []
        names = [name.rpartition(".")[2] for name in owner.names]
        if made := program.call(owner):
            names += [made.callee.attribute or made.callee.short_name]
            names += [text.rpartition(".")[2] for each in made.arguments if (text := each.text)]
            names += [made.callee.owner.short_name] if made.callee.owner else []
        return names or [owner.attribute]


def _among(keys: list[Key], holders: list[str]) -> Key | None:
    """Choose among bound functions of one name, by the name of the module that is called."""
    if len(keys) > 1:
        stems = {stem(holder) for holder in holders}
        keys = [key for key in keys if stem(key[0]) in stems - {""}]
    return keys[0] if len(keys) == 1 else None


def stem(name: str) -> str:
    """A name without its letter case, separators and filler words such as `forward`."""
    return "".join(_words(name))


def _snake(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


def _words(name: str) -> list[str]:
    """Split a name into words, without fillers or plurals. A final `_` (in place) is kept."""
    words = [word for word in re.split(r"[\W_]", _snake(name)) if word]
    telling = [word.removesuffix("s") for word in words if word not in _FILLERS] or words
    return [*telling, "_"] if re.search(r"[^_]_$", name) else telling
