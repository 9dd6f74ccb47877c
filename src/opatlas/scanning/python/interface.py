"""A signature and a docstring as a schema, whether they come from source or from a live object."""

import ast
import contextlib
import re

from msgspec import Struct

from opatlas.model import Attribute, Location, Parameter, Schema, replace
from opatlas.prose import docstrings
from opatlas.scanning.python.syntax import PyArgument, PyFunction, encodable

CALL_METHODS = ("forward", "__call__")
# They add no argument to the interface of a class that inherits from them.
NEUTRAL_BASES = re.compile(r"(.*\.)?(object|ABC|Generic|Protocol)|torch\.nn\.(.*\.)?Module")
_DATA = re.compile(r"Tensor\b|ndarray\b|NDArray\b|\b[Aa]rray\b|ArrayLike\b")
_TEXT = r"'(?:[^'\\]|\\.)*'|\"(?:[^\"\\]|\\.)*\""


class Interface(Struct, frozen=True):
    name: str
    doc: str = ""
    function: PyFunction | None = None  # for a class, its constructor; `None` if it is not known
    is_class: bool = False
    call: PyFunction | None = None  # the method that applies an instance to data
    inherited_doc: str | None = None  # that of the base that the constructor comes from


def unbound(method: PyFunction) -> PyFunction:
    """A method without its `self`."""
    if method.arguments and method.arguments[0].kind in ("", "positional-only"):
        return replace(method, arguments=method.arguments[1:])
    return method


def schema_of(interface: Interface, location: Location | None) -> Schema:
    """A class is set up with attributes and called with inputs; a function takes both at once."""
    function = interface.function or PyFunction()
    if interface.is_class:
        call = interface.call or PyFunction()
        texts = (interface.inherited_doc or "", function.doc, interface.doc)
        described = {
            k: v for t in texts for k, v in docstrings.parse_docstring(t).arguments.items()
        }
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
        _name(argument),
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
        _name(argument),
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


def _name(argument: PyArgument) -> str:
    return argument.kind + argument.name if "*" in argument.kind else argument.name


def _traits(argument: PyArgument) -> tuple[str, ...]:
    return (argument.kind,) if argument.kind.endswith("-only") else ()


def _unquoted(spelled: str | None) -> str | None:
    if spelled and re.fullmatch(_TEXT, spelled):
        with contextlib.suppress(SyntaxError, ValueError):  # a quoted annotation may hold anything
            return encodable(ast.literal_eval(spelled))
    return spelled
