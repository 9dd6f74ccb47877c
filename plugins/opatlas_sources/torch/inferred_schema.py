"""The schema that PyTorch derives from a function's annotations."""

import ast

from opatlas.scanning.python import PyArgument, PyFunction, callee

_TYPES = {
    "Tensor": "Tensor",
    "int": "SymInt",
    "float": "float",
    "bool": "bool",
    "str": "str",
    "Number": "Scalar",
    "dtype": "ScalarType",
    "device": "Device",
}


def infer_schema(function: PyFunction, mutated: list[str]) -> str:
    """Return `(arguments) -> results`; empty if a type alias or a default needs evaluating."""
    words: list[str] = []
    try:
        for position, argument in enumerate(function.arguments):
            if argument.kind == "keyword-only" and "*" not in words:
                words.append("*")
            kind = _type(_parsed(argument.annotation))
            if kind.startswith("Tensor") and (argument.name in mutated or mutated == ["unknown"]):
                kind = f"Tensor(a{position}!){kind[6:]}"
            words.append(f"{kind} {argument.name}{_default(argument)}")
        return f"({', '.join(words)}) -> {_results(_parsed(function.returns))}"
    except (SyntaxError, TypeError, ValueError):
        return ""


def _parsed(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def _type(node: ast.expr) -> str:
    match node:
        case ast.Constant(str(text)):
            return _type(_parsed(text))
        case ast.BinOp(inner, ast.BitOr(), ast.Constant(None)) | ast.BinOp(
            ast.Constant(None), ast.BitOr(), inner
        ):
            return f"{_type(inner)}?"
        case ast.Subscript(outer, ast.Tuple([inner, ast.Constant(None)])) if (
            callee(outer) == "Union"
        ):
            return f"{_type(inner)}?"
        case ast.Subscript(outer, inner) if callee(outer) == "Optional":
            return f"{_type(inner)}?"
        case ast.Subscript(outer, inner) if callee(outer) in ("list", "List", "Sequence"):
            return f"{_type(inner)}[]"
        case ast.Name() | ast.Attribute() if callee(node) in _TYPES:
            return _TYPES[callee(node)]
    raise ValueError


def _results(node: ast.expr) -> str:
    match node:
        case ast.Constant(None):
            return "()"
        case ast.Subscript(outer, ast.Tuple(parts)) if callee(outer).lower() == "tuple":
            return f"({', '.join(map(_type, parts))})"
    return _type(node)


def _default(argument: PyArgument) -> str:
    if argument.default is None:
        return ""
    if argument.default.startswith("torch.") and "dtype" in argument.annotation:
        return f"={argument.default[6:]}"
    value = ast.literal_eval(argument.default)
    return f'="{value}"' if isinstance(value, str) else f"={value}"
