"""The schema of a C++ function as Python sees it through a binding."""

import ast
import re
from itertools import zip_longest

from opatlas.model import Schema, replace
from opatlas.scanning.cpp.findings import Binding
from opatlas.scanning.cpp.symbol_index import CppFunction, CppParameter, split_list
from opatlas.scanning.python import syntax
from opatlas.scanning.python.interface import Interface, schema_of

_NOISE = re.compile(
    r"\btemplate\s*<(?:[^<>]|<[^<>]*>)*>|\[\[.*?\]\]|\w*::|[&*]|\b__\w+(\(.*?\))?|\b(public|private):"
    r"|\b(const|static|inline|extern|constexpr|typename|struct|[A-Z_]+_(API|EXPORT|DLL))\b"
    r"|\b[A-Z][A-Z0-9_]+\(.*?\)",
    re.DOTALL,
)
_SIMPLE = {
    "int": r"(u?int\d+_t|s?size_t|u?intptr_t|SymInt|unsigned|signed|long|short|int| )+",
    "float": "float|double",
    "str": "string|string_view|String|char",
    "None": "void",
    "Tensor": "Tensor(View)?|DLTensor",
    "dtype": "ScalarType|DLDataType",
    "list[int]": "(Sym)?IntArrayRef",
    "list[Tensor]": "TensorList|variable_list|tensor_list",
    "": "auto",
}
_CONTAINERS = {
    "list": ("vector", "array", "list", "List", "Array", "ArrayRef"),
    "tuple": ("tuple", "pair", "Tuple"),
    "dict": ("map", "unordered_map", "Dict", "Map"),
    "Optional": ("optional", "Optional"),
}


def bound_schema(
    name: str, schema: Schema, binding: Binding, function: CppFunction | None, doc: str
) -> Schema:
    """Complete `schema` from the bound function. `doc` is the comment above that function."""
    written = binding.doc
    # Many binding docstrings only repeat the name and a device. Prefer a comment to those.
    says_more = set(re.findall(r"[a-z0-9]+", written.lower())) - set(name.lower().split("_"))
    written = "" if written == name else written
    doc = written if says_more - {"cuda", "cpu", "gpu"} else schema.doc or doc or written
    if not (known := _spelled_out(binding.signature) or _interface(binding, function)):
        facts = schema.facts | {"Arguments": ("unknown: its C++ function was not found",)}
        return replace(schema, doc=doc, signature=schema.signature or f"{name}(...)", facts=facts)
    made = schema_of(Interface(name, doc, known), schema.location)
    return replace(made, overload=schema.overload, facts=schema.facts, tags=schema.tags)


def _spelled_out(signature: str) -> syntax.PyFunction | None:
    try:
        node = syntax.parse(f"{signature}: ...".encode())[1].body[0] if signature else None
    except syntax.UnreadableError:
        return None
    return syntax.function_of(node) if isinstance(node, ast.FunctionDef) else None


def _interface(binding: Binding, function: CppFunction | None) -> syntax.PyFunction | None:
    parameters = function.parameters if function else []
    if binding.names and len(binding.names) != len(parameters):
        parameters, function = [], None
    if not (function or binding.names):
        return None
    arguments = []
    pairs = zip_longest(parameters, binding.names, fillvalue=None)
    for position, (declared, given) in enumerate(pairs):
        kind, called = _split_off_macro(declared or CppParameter("", ""))
        if python_type(kind) in ("args", "kwargs"):
            arguments.append(syntax.PyArgument(called, "*" if "kwargs" not in kind else "**"))
            continue
        how: syntax.ArgumentKind = "" if given else "positional-only"
        if given and position >= binding.keywords_from:
            how = "keyword-only"
        called = given or called or f"arg{position}"
        arguments.append(
            syntax.PyArgument(called, how, python_type(kind), binding.defaults.get(called))
        )
    returns = python_type(function.returns) if function else ""
    return syntax.PyFunction(tuple(arguments), returns)


def python_type(code: str, depth: int = 0) -> str:
    """Name a C++ type as Python does: `const std::vector<at::Tensor>&` is `list[Tensor]`."""
    bare = " ".join(_NOISE.sub(" ", code).split())
    outer, _, inner = bare.removesuffix(">").partition("<")
    outer = outer.strip()
    if not inner or depth > 8:
        return next((name for name, of in _SIMPLE.items() if re.fullmatch(of, outer)), outer)
    if outer in ("ndarray", "array_t"):
        return "ndarray"
    container = next((name for name, of in _CONTAINERS.items() if outer in of), outer)
    items = [python_type(item, depth + 1) for item in split_list(inner)]
    return f"{container}[{', '.join(items[:1] if container == 'list' else items)}]"


def _split_off_macro(parameter: CppParameter) -> CppParameter:
    """Drop a macro that follows a parameter's name, as in `bool last MORE_PARAMETERS`."""
    kind, _, name = parameter.type.strip().rpartition(" ")
    if (
        kind not in ("", "const")
        and name.islower()
        and re.fullmatch(r"[A-Z]+_[A-Z_]+", parameter.name)
    ):
        return CppParameter(kind, name)
    return parameter
