"""The Python functions and classes that wrap operators, and how closely."""

import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from opatlas.model import Operator, replace
from opatlas.scanning.python.dialect import Dialect
from opatlas.scanning.python.library import Library
from opatlas.scanning.python.outline import CallSite
from opatlas.scanning.python.thin_wrappers import CallingFunction, step
from opatlas.scanning.python.values import Value

Key = tuple[str, str]
_DEPTH = 3  # functions between a wrapper and its operator
# How programs name a compiled module, or the function that loads one.
_EXTENSION = re.compile(
    r"(^|_)(c|cpp|cxx|cuda\w*|ext|extension|gpu|backend|kernels?|lib\w*|module|mod|native|ops?|load\w*)"
    r"\d*(_|$)"
)
_FILLERS = {"apply", "cpp", "cuda", "fn", "forward", "func", "function", "fwd", "impl", "op"}
_FILLERS |= {"cpu", "gpu", "kernel", "of", "the", "wrapper"}
_BACKWARD = {"backward", "bwd", "grad"}


class Wrapper(Struct, frozen=True):
    value: Value
    is_namesake: bool  # it has the operator's name, give or take words such as `forward`
    distance: int
    passed: frozenset[str] = frozenset()  # its parameters that reach the operator as they are


class Wrappers:
    def __init__(
        self,
        program: Library,
        dialects: Sequence[Dialect],
        operators: Iterable[Operator],
        bound: set[Key],
    ) -> None:
        """`bound` are those that are attributes of a compiled module."""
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
        self._called: dict[int, set[Key]] = {}  # by function
        words = {key[1] for key in self._keys} | {s.rpartition(".")[2] for s in self._symbols}
        for path in self._candidates(words):
            outline = program.outline(path)
            for site in outline.sites:
                is_call = (
                    site.owner and not site.subject and outline.nodes[site.node].kind == "call"
                )
                if is_call and (found := self._operator(path, site, words)):
                    self.calls.setdefault(found, []).append((path, site))
                    self._called.setdefault(id(outline.nodes[site.owner]), set()).add(found)

    def _candidates(self, words: set[str]) -> list[str]:
        """A bound function may be looked up on anything, but another only on its domain."""
        files = self._program.files
        loose = {*self._bound, *(symbol.rpartition(".")[2] for symbol in self._symbols)}
        names = "|".join(sorted({re.escape(name) for _, name in self._keys}))
        domains = sorted({re.escape(domain) for domain, _ in self._keys if domain})
        patterns = [rf"{holder}\.(?:{names})\b" for holder in ("ops", *domains)]
        patterns += [rf"ops\.{domain}\b[^.]" for domain in domains]
        paths = files.mentioning(words)
        anywhere = set(files.mentioning(loose, paths))
        return [path for path in paths if path in anywhere or files.matches(path, patterns)]

    def of(self, key: Key) -> Iterator[Wrapper]:
        """Those that are about this operator, and do not merely use it."""
        program = self._program
        steps = [step(program, path, site) for path, site in self.calls.get(key, ())]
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
                if "<locals>" in owner.name:  # the function around it may hand it out
                    above.append(CallingFunction(program.around(owner)))
                elif owner.definition:
                    wrapper = self._wrapper(owner, each, key, distance)
                    yield from [wrapper] if wrapper else ()
                    if distance < _DEPTH and (wrapper or not program.doc(owner)):
                        uses = program.uses(each.function, owner, is_near=not each.is_thin)
                        above += (step(program, path, site).after(each) for path, site in uses)
            steps = above

    def _wrapper(
        self, owner: Value, reached: CallingFunction, key: Key, distance: int
    ) -> Wrapper | None:
        own, words = _words(owner.short_name), _words(key[1])
        if "".join(own) in ("".join(words), "".join(words) + "2d"):
            return Wrapper(owner, True, distance, reached.passed)
        if bool(_BACKWARD & set(words)) != bool(_BACKWARD & set(own)):
            return None
        body = self._program.body(owner).definition
        is_layer = body is not owner.definition and not (body and body.static)
        # As `nms3d` is to `iou3d_nms3d`, if it calls no other operator.
        is_shorter = words[-len(own) :] == own and self._called.get(id(reached.function.node)) == {
            key
        }
        is_wrapper = is_shorter or (reached.is_thin and not is_layer)
        return Wrapper(owner, False, distance, reached.passed) if is_wrapper else None

    def _operator(self, path: str, site: CallSite, words: set[str]) -> Key | None:
        program, outline = self._program, self._program.outline(path)
        position = outline.nodes[site.node].parts[0]
        written = outline.plain(position)
        if written.kind == "call" and len(written.parts) == 2:  # `lazy_function("name")(...)`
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
        """The names of what a function is looked up on, unless that is another library."""
        program = self._program
        package = program.files.module(path).partition(".")[0]
        if owner.is_external and owner.name.startswith(f"{package}."):
            return ["module", owner.short_name]  # of this package, but with no Python file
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
    """Modules may share a name such as `forward`. Then only a module's own name settles it."""
    if len(keys) > 1:
        stems = {stem(holder) for holder in holders}
        keys = [key for key in keys if stem(key[0]) in stems - {""}]
    return keys[0] if len(keys) == 1 else None


def stem(name: str) -> str:
    """What is left of a name without its spelling and its fillers."""
    return "".join(_words(name))


def _snake(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


def _words(name: str) -> list[str]:
    """`decode_jpegs_cuda` and `DecodeJpegFunction` have the same. A last `_` means in place."""
    words = [word for word in re.split(r"[\W_]", _snake(name)) if word]
    telling = [word.removesuffix("s") for word in words if word not in _FILLERS] or words
    return [*telling, "_"] if re.search(r"[^_]_$", name) else telling
