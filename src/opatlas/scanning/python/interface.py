"""A signature and a docstring as a schema, whether they come from source or from a live object."""

import ast
import contextlib
import re
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import astuple

from opatlas.model import Attribute, Location, Parameter, Schema, replace
from opatlas.prose import docstrings
from opatlas.scanning.python.syntax import PyArgument, PyFunction, encodable

_DATA = re.compile(r"Tensor\b|ndarray\b|NDArray\b|\b[Aa]rray\b|ArrayLike\b")
_TEXT = r"'(?:[^'\\]|\\.)*'|\"(?:[^\"\\]|\\.)*\""


class Conventions(Struct, frozen=True):
    """How the users of a framework write layers and wrappers."""

    call_methods: tuple[str, ...] = ()  # methods that apply a layer to data, like `__call__`
    neutral_bases: tuple[str, ...] = ()  # patterns for base classes that add no arguments
    apply_methods: tuple[str, ...] = ()  # the `apply` in `Function.apply(x)`, which runs `forward`
    context_parameters: tuple[str, ...] = ()  # first parameters that callers omit, like `self`
    view_methods: tuple[str, ...] = ()  # tensor methods that only change the layout or the type
    operator_holders: tuple[str, ...] = ()  # the `ops` in `ops.DOMAIN.NAME(...)`

    def is_neutral(self, base: str) -> bool:
        return any(re.fullmatch(pattern, base) for pattern in self.neutral_bases)


PYTHON = Conventions(("__call__",), (r"(.*\.)?(object|ABC|Generic|Protocol)",), (), ("cls", "self"))


def combined(conventions: Iterable[Conventions]) -> Conventions:
    """The conventions of several frameworks, followed by those of Python itself."""
    columns = zip(*map(astuple, (*conventions, PYTHON)), strict=True)
    return Conventions(*(sum(column, ()) for column in columns))


class Interface(Struct, frozen=True):
    name: str
    doc: str = ""
    function: PyFunction | None = None  # for a class, its constructor; `None` if it is not known
    is_class: bool = False
    call: PyFunction | None = None  # the method that applies an instance to data
    inherited_doc: str | None = None  # the doc of the base class that defines the constructor


def unbound(method: PyFunction) -> PyFunction:
    """A method without its `self`."""
    if method.arguments and method.arguments[0].kind in ("", "positional-only"):
        return replace(method, arguments=method.arguments[1:])
    return method


def schema_of(interface: Interface, location: Location | None) -> Schema:
    """A class has its constructor's arguments as attributes, and its call method's as inputs."""
    function = interface.function or PyFunction()
    if interface.is_class:
        call = interface.call or PyFunction()
        texts = (interface.inherited_doc or "", function.doc, interface.doc)
        parsed = map(docstrings.parse_docstring, texts)
        described = {name: entry for doc in parsed for name, entry in doc.arguments.items()}
        called = docstrings.parse_docstring(call.doc)
        inputs, settings = call.arguments, function.arguments
        function = replace(function, returns="")
    else:
        call, called = function, docstrings.parse_docstring(interface.doc)
        described = called.arguments
        inputs = tuple(a for a in function.arguments if _is_data(a, described.get(a.name)))
        names = {argument.name for argument in inputs}
        settings = tuple(a for a in function.arguments if a.name not in names)
    blank = docstrings.DocEntry()
    known = interface.function is not None
    return Schema(
        doc=interface.doc or (function.doc if interface.inherited_doc is None else ""),
        doc_syntax="rst",
        location=location,
        signature=function.spelled(interface.name) if known else f"{interface.name}(...)",
        inputs=tuple(_input(a, called.arguments.get(a.name, blank)) for a in inputs),
        attributes=tuple(_attribute(a, described.get(a.name, blank)) for a in settings),
        outputs=_outputs(call.returns, called.returns),
    )


def _is_data(argument: PyArgument, described: docstrings.DocEntry | None) -> bool:
    if kind := argument.annotation or (described.type if described else ""):
        return bool(_DATA.search(kind)) and "Callable" not in kind and argument.kind != "**"
    return argument.default is None and argument.kind in ("positional-only", "", "*")


def _input(argument: PyArgument, described: docstrings.DocEntry) -> Parameter:
    return Parameter(
        argument.starred_name,
        argument.annotation or described.type,
        described.description,
        optional=argument.default is not None or "*" in argument.kind,
        default=_unquoted(argument.default),
        traits=_traits(argument),
    )


def _attribute(argument: PyArgument, described: docstrings.DocEntry) -> Attribute:
    choices = re.fullmatch(r"(?:\w+\.)?Literal\[([^][]*)\]", argument.annotation)
    allowed = re.findall(rf"{_TEXT}|[^\s,]+", choices[1]) if choices else ()
    return Attribute(
        argument.starred_name,
        argument.annotation or described.type,
        _unquoted(argument.default),
        required=argument.default is None and "*" not in argument.kind,
        description=described.description,
        allowed=tuple(_unquoted(choice) or "" for choice in allowed),
        traits=_traits(argument),
    )


def _outputs(annotation: str, described: tuple[docstrings.DocEntry, ...]) -> tuple[Parameter, ...]:
    if annotation == "None":
        return ()
    if len(described) > 1:
        return tuple(Parameter(item.name, item.type, item.description) for item in described)
    only = described[0] if described else docstrings.DocEntry()
    output = Parameter(only.name, annotation or only.type, only.description)
    return (output,) if annotation or described else ()


def _traits(argument: PyArgument) -> tuple[str, ...]:
    return (argument.kind,) if argument.kind.endswith("-only") else ()


def _unquoted(spelled: str | None) -> str | None:
    if spelled and re.fullmatch(_TEXT, spelled):
        with contextlib.suppress(SyntaxError, ValueError):  # a quoted annotation may hold anything
            return encodable(ast.literal_eval(spelled))
    return spelled
