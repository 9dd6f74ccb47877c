"""From a file's bytes to a syntax tree, and from a definition to its signature."""

import ast
import inspect
import sys
import warnings
from importlib.util import decode_source
from typing import Literal

from msgspec import Struct

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
ArgumentKind = Literal["positional-only", "", "*", "keyword-only", "**"]
_DOTTED = (ast.Name, ast.Attribute)


class UnreadableError(Exception):
    """The message continues a file's name: `:LINE cause. Remedy.`"""


class PyArgument(Struct, frozen=True, array_like=True, gc=False):
    name: str
    kind: ArgumentKind = ""
    annotation: str = ""
    default: str | None = None  # as Python spells it


class PyFunction(Struct, frozen=True, array_like=True, gc=False):
    arguments: tuple[PyArgument, ...] = ()
    returns: str = ""
    doc: str = ""

    def spelled(self, name: str) -> str:
        words = []
        kinds = [argument.kind for argument in self.arguments]
        for argument, before, after in zip(
            self.arguments, ["", *kinds], [*kinds[1:], ""], strict=False
        ):
            if argument.kind == "keyword-only" and before not in ("*", "keyword-only"):
                words.append("*")
            word = (argument.kind if "*" in argument.kind else "") + argument.name
            word += f": {argument.annotation}" if argument.annotation else ""
            if argument.default is not None:
                word += (" = " if argument.annotation else "=") + argument.default
            words.append(word)
            if argument.kind == "positional-only" != after:
                words.append("/")
        return f"{name}({', '.join(words)})" + (f" -> {self.returns}" if self.returns else "")


def parse(content: bytes) -> tuple[str, ast.Module]:
    """A file's text and its tree."""
    try:
        text = decode_source(content)
    except (SyntaxError, UnicodeError, LookupError):
        raise UnreadableError(" is not UTF-8 text. Save it as UTF-8.") from None
    if "\0" in text:
        raise UnreadableError(" is binary. Save it as UTF-8 text, or have git ignore it.")
    try:
        with warnings.catch_warnings(action="ignore"):  # such as those about `"\d"`
            return text, ast.parse(text)
    except SyntaxError as error:
        version = ".".join(map(str, sys.version_info[:2]))
        raise UnreadableError(
            f":{error.lineno} is not Python {version}: {error.msg}. "
            "Correct it, or run opatlas on the Python that it was written for."
        ) from None
    except (RecursionError, MemoryError):
        raise UnreadableError(" is nested more deeply than Python parses. Flatten it.") from None


def function_of(node: FunctionNode) -> PyFunction:
    given = node.args
    positional = [*given.posonlyargs, *given.args]
    defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults
    arguments = [
        _argument(name, "positional-only" if at < len(given.posonlyargs) else "", default)
        for at, (name, default) in enumerate(zip(positional, defaults, strict=True))
    ]
    if given.vararg:
        arguments.append(_argument(given.vararg, "*"))
    for name, default in zip(given.kwonlyargs, given.kw_defaults, strict=True):
        arguments.append(_argument(name, "keyword-only", default))
    if given.kwarg:
        arguments.append(_argument(given.kwarg, "**"))
    return PyFunction(tuple(arguments), _annotation(node.returns), doc_of(node))


def defaults(node: FunctionNode) -> dict[str, ast.expr]:
    given = node.args
    positional = zip([*given.posonlyargs, *given.args][::-1], given.defaults[::-1], strict=False)
    named = zip(given.kwonlyargs, given.kw_defaults, strict=True)
    return {name.arg: default for name, default in (*positional, *named) if default}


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
            kind: ArgumentKind = (
                "keyword-only" if field.get("kw_only", keyword_only) == "True" else ""
            )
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


def spell(node: ast.expr) -> str:
    """As `ast.unparse`, which is slow, spells it."""
    return _spelled_plainly(node) or ast.unparse(node)


def _spelled_plainly(node: ast.expr) -> str:
    """The forms that most annotations, defaults and tests have; empty for any other."""
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Attribute):
        owner = _spelled_plainly(node.value) if isinstance(node.value, _DOTTED) else ""
        return owner and f"{owner}.{node.attr}"
    if isinstance(node, ast.Constant):
        return repr(node.value) if node.value is None or isinstance(node.value, int) else ""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
        parts = _spelled_plainly(node.left), _spelled_plainly(node.right)
        return " | ".join(parts) if all(parts) and not isinstance(node.right, ast.BinOp) else ""
    if isinstance(node, ast.Subscript) and isinstance(node.value, _DOTTED):
        is_list = isinstance(node.slice, ast.Tuple) and len(node.slice.elts) > 1
        items = node.slice.elts if isinstance(node.slice, ast.Tuple) and is_list else [node.slice]
        owner, *words = spelled = [_spelled_plainly(each) for each in (node.value, *items)]
        return f"{owner}[{', '.join(words)}]" if all(spelled) else ""
    return ""


def encodable(text: str) -> str:
    """A string literal may spell half of a surrogate pair, which no file can hold."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _argument(node: ast.arg, kind: ArgumentKind, default: ast.expr | None = None) -> PyArgument:
    spelled = spell(default) if default else None
    return PyArgument(node.arg, kind, _annotation(node.annotation), spelled)


def _annotation(node: ast.expr | None) -> str:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return encodable(node.value)
    return spell(node) if node else ""


def _keywords(node: ast.expr) -> dict[str, str]:
    return {word.arg: spell(word.value) for word in getattr(node, "keywords", ())}
