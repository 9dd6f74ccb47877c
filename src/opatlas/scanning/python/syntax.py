"""From a file's bytes to a syntax tree, and from a definition to its signature."""

import ast
import inspect
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from importlib.util import decode_source
from typing import Literal

from msgspec import Struct

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
ArgumentKind = Literal["positional-only", "", "*", "keyword-only", "**"]


class UnreadableError(Exception):
    """A file cannot be parsed. The message is printed right after the name of the file."""


class PyArgument(Struct, frozen=True, array_like=True, gc=False):
    name: str
    kind: ArgumentKind = ""
    annotation: str = ""
    default: str | None = None  # as source code

    @property
    def starred_name(self) -> str:
        return self.kind + self.name if "*" in self.kind else self.name


class PyFunction(Struct, frozen=True, array_like=True, gc=False):
    arguments: tuple[PyArgument, ...] = ()
    returns: str = ""
    doc: str = ""

    def spelled(self, name: str) -> str:
        words, kinds = [], ["", *(argument.kind for argument in self.arguments), ""]
        for before, argument, after in zip(kinds, self.arguments, kinds[2:], strict=False):
            if argument.kind == "keyword-only" and before not in ("*", "keyword-only"):
                words.append("*")
            word = ": ".join(filter(None, (argument.starred_name, argument.annotation)))
            if argument.default is not None:
                word += (" = " if argument.annotation else "=") + argument.default
            words.append(word)
            if argument.kind == "positional-only" != after:
                words.append("/")
        return f"{name}({', '.join(words)})" + (f" -> {self.returns}" if self.returns else "")


def parse(content: bytes) -> tuple[str, ast.Module]:
    try:
        text = decode_source(content)
    except (SyntaxError, UnicodeError, LookupError):
        raise UnreadableError(" is not UTF-8 text. Save it as UTF-8.") from None
    if "\0" in text:
        raise UnreadableError(" is binary. Save it as UTF-8 text, or have git ignore it.")
    try:
        with warnings.catch_warnings(action="ignore"):  # Python warns about escapes such as "\d"
            return text, ast.parse(text)
    except SyntaxError as error:
        if mark := re.search(r"(?m)^(<{7}|>{7}) ", text):
            line = text.count("\n", 0, mark.start()) + 1
            raise UnreadableError(f":{line} has a merge conflict. Resolve it.") from None
        version = ".".join(map(str, sys.version_info[:2]))
        raise UnreadableError(
            f":{error.lineno} is not Python {version}: {error.msg}. "
            "Correct it, or run opatlas on the Python that it was written for."
        ) from None
    except (RecursionError, MemoryError):
        raise UnreadableError(" is nested more deeply than Python parses. Flatten it.") from None


def spell(node: ast.expr) -> str:
    """An expression as source code. The common forms skip `ast.unparse`, which is slow."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(ast.Name() | ast.Attribute() as owner, name):
            return f"{spell(owner)}.{name}"
        case ast.Constant(None | int() as value):
            return repr(value)
    return ast.unparse(node)


def parameters(node: FunctionNode) -> Iterator[tuple[ast.arg, ArgumentKind, ast.expr | None]]:
    """Each parameter of a function, with its kind and its default."""
    given = node.args
    positional = [*given.posonlyargs, *given.args]
    defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults
    for name, default in zip(positional, defaults, strict=True):
        yield name, "positional-only" if name in given.posonlyargs else "", default
    if given.vararg:
        yield given.vararg, "*", None
    for name, default in zip(given.kwonlyargs, given.kw_defaults, strict=True):
        yield name, "keyword-only", default
    if given.kwarg:
        yield given.kwarg, "**", None


def function_of(node: FunctionNode, spell_default: Callable[[ast.expr], str] = spell) -> PyFunction:
    arguments = (
        PyArgument(name.arg, kind, _annotation(name.annotation), spell_default(to) if to else None)
        for name, kind, to in parameters(node)
    )
    return PyFunction(tuple(arguments), _annotation(node.returns), doc_of(node))


def fields_of(node: ast.ClassDef) -> tuple[PyArgument, ...] | None:
    """The arguments that the fields of a dataclass or a named tuple add to its constructor."""
    options = next((_keywords(d) for d in node.decorator_list if callee(d) == "dataclass"), None)
    if "NamedTuple" in map(callee, node.bases):
        options = {}
    if options is None:
        return None
    fields, keyword_only = [], options.get("kw_only", "False")
    for line in node.body:
        if not (isinstance(line, ast.AnnAssign) and isinstance(line.target, ast.Name)):
            continue
        annotation = _annotation(line.annotation)
        field = {"default": spell(line.value)} if line.value else {}
        if line.value and callee(line.value) == "field":
            field = _keywords(line.value)
        if annotation.endswith("KW_ONLY"):
            keyword_only = "True"
        elif "ClassVar" not in annotation and field.get("init") != "False":
            made = field.get("default_factory")
            default = made and (made[8:] if made.startswith("lambda: ") else f"{made}()")
            is_keyword = field.get("kw_only", keyword_only) == "True"
            kind: ArgumentKind = "keyword-only" if is_keyword else ""
            fields.append(
                PyArgument(line.target.id, kind, annotation, field.get("default", default))
            )
    return tuple(fields)


def doc_of(node: FunctionNode | ast.ClassDef) -> str:
    return clean_doc(encodable(ast.get_docstring(node, clean=False) or ""))


def clean_doc(text: str) -> str:
    return inspect.cleandoc(text).strip()


def first_line(node: ast.stmt) -> int:
    decorators: list[ast.expr] = getattr(node, "decorator_list", [])
    return (decorators[0] if decorators else node).lineno


def callee(node: ast.expr | None) -> str:
    """The `c` of `a.b.c` and of `a.b.c(...)`."""
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def encodable(text: str) -> str:
    """Replace lone surrogates, which a string literal can hold and UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _annotation(node: ast.expr | None) -> str:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return encodable(node.value)
    return spell(node) if node else ""


def _keywords(node: ast.expr) -> dict[str, str]:
    return {word.arg: spell(word.value) for word in getattr(node, "keywords", ())}
