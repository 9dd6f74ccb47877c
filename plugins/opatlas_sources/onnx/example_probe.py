"""Makes short programs of ONNX's test cases. Runs in the framework's interpreter.

Each program is run here, and is kept only if it gives the result that the test case expects.
"""

from __future__ import annotations

import importlib
import io
import itertools
import json
import pkgutil
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from typing import Any

_TRIED, _KEPT = 24, 4  # cases for each operator
_LARGEST_INPUT = 3500  # elements; ONNX works out the expected values in plain Python
_LONGEST_PROGRAM, _LONGEST_RESULT, _WIDTH = 45, 9, 88
_NO_BREAK = "\0"  # stands for a space at which a line is not wrapped
# These stand in for the cases' random numbers, so that a large input can be written in one line.
_NORMAL, _UNIFORM = (0.5, -1.25, 2.0, 0.0, -0.75, 1.5, -2.5), (0.1, 0.75, 0.4, 0.9, 0.25, 0.6, 0.5)


class _Case(Exception):
    """Ends a test's method at its first case."""


def probe() -> list[tuple[str, str, str]]:
    """Operator, title and code of each example."""
    warnings.simplefilter("ignore")
    found: dict[str, dict[str, str]] = {}
    try:
        methods = list(_test_methods())
    except ImportError:  # an old release has no reference implementation
        return []
    for title, method in methods:
        _replace_random_numbers()
        try:
            method()
        except _Case as case:
            operator = case.args[0].op_type
            with suppress(Exception):
                code = _program(*case.args)
                found.setdefault(operator, {}).setdefault(code, title or operator.lower())
        except Exception:  # the case is too large, or needs a package that is missing
            continue
    return [example for operator, titles in found.items() for example in _best(operator, titles)]


def _best(operator: str, titles: dict[str, str]) -> list[tuple[str, str, str]]:
    """The plain case comes first, then those that show their result, then the shortest."""
    codes = sorted(titles, key=lambda c: (titles[c] != operator.lower(), "\n# " not in c, len(c)))
    return [(operator, titles[code], code) for code in codes[:_KEPT]]


def _test_methods() -> Iterator[tuple[str, Any]]:
    """Yield the tests with the shortest titles. ONNX's base class would run them all on import."""
    import onnx.backend.test.case.base as base
    import onnx.backend.test.case.node as package
    import onnx.reference  # noqa: F401

    def expect(node_op: Any, inputs: Any, outputs: Any, *_: Any, **__: Any) -> None:
        raise _Case(node_op, inputs, outputs)

    vars(base)["Base"], vars(package)["expect"] = object, expect
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        with suppress(Exception):
            members = vars(importlib.import_module(module.name)).values()
            for cases in [member for member in members if isinstance(member, type)]:
                names = sorted((name for name in vars(cases) if name.startswith("export")), key=len)
                yield from ((n[len("export_") :], getattr(cases, n)) for n in names[:_TRIED])


def _replace_random_numbers() -> None:
    import numpy as np

    shifts = itertools.count(step=3)  # so that two inputs differ

    def filled(values: Any, size: Any) -> Any:
        if size is not None and np.prod(size) > _LARGEST_INPUT:
            raise MemoryError
        return np.resize(np.roll(values, next(shifts)), () if size is None else size)

    def uniform(low: float = 0, high: float = 1, size: Any = None) -> Any:
        return np.round(low + (high - low) * filled(_UNIFORM, size), 3)

    np.random.seed(0)
    vars(np.random).update(
        randn=lambda *size: filled(_NORMAL, size),
        rand=lambda *size: filled(_UNIFORM, size),
        uniform=uniform,
        **dict.fromkeys(("random", "random_sample", "ranf"), lambda size=None: uniform(size=size)),
    )


def _program(node: Any, inputs: list[Any], outputs: list[Any]) -> str:
    import numpy as np
    import onnx

    if not onnx.defs.get_schema(node.op_type, domain=node.domain).deprecated and not node.domain:
        onnx.checker.check_node(node)  # the program runs the newest version
    inputs, outputs = list(map(_array, inputs)), list(map(_array, outputs))
    shapes = {getattr(value, "shape", ()) for value in (*inputs, *outputs)}
    if len(shapes) == 1 and np.prod(shapes.pop()) > 2 * len(_NORMAL):
        with suppress(Exception):  # an element-wise operator needs only a few elements
            few = ([v.ravel()[: len(_NORMAL)] for v in side] for side in (inputs, outputs))
            return _checked(node, *few)
    return _checked(node, inputs, outputs)


def _checked(node: Any, inputs: list[Any], expected: list[Any]) -> str:
    """The program, with its output as a comment. Raises if it is long, fails or is wrong."""
    code = _code(node, inputs)
    if code.count("\n") > _LONGEST_PROGRAM:
        raise ValueError("too long")
    names: dict[str, Any] = {}
    with redirect_stdout(io.StringIO()) as printed:
        exec(code, names)
    if node.op_type.startswith(("Random", "Bernoulli")):
        return code
    _compare(names["outputs"], expected)
    lines = [f"# {line}".rstrip() for line in printed.getvalue().splitlines()]
    is_short = len(lines) <= _LONGEST_RESULT and max(map(len, lines)) <= _WIDTH
    return "\n".join([code, *lines]) if is_short else code


def _compare(got: Any, expected: Any) -> None:
    import numpy as np

    if isinstance(expected, list):
        np.testing.assert_equal(len(got), len(expected))
        for pair in zip(got, expected):
            _compare(*pair)
        return
    got, expected = np.asarray(got), np.asarray(expected)
    np.testing.assert_equal(got.shape, expected.shape)
    if expected.dtype.kind in "OUS":
        np.testing.assert_equal(got.tolist(), expected.tolist())
    else:
        np.testing.assert_allclose(got.astype(float), expected.astype(float), 1e-3, 1e-6)


def _code(node: Any, inputs: list[Any]) -> str:
    import onnx

    settings = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
    settings.update({"domain": node.domain} if node.domain else {})
    arguments = [_literal(value) for value in (node.op_type, list(node.input), list(node.output))]
    arguments += (f"{name}={_literal(value)}" for name, value in settings.items())
    feeds = [f'"{name}": {_literal(v)}' for name, v in zip(filter(None, node.input), inputs)]
    lines = [
        _enclosed("node = onnx.helper.make_node(", arguments, ")"),
        _enclosed("inputs = {", feeds, "}"),
        "outputs = ReferenceEvaluator(node).run(None, inputs)",
        'print(*outputs, sep="\\n")',
    ]
    body = "\n".join(lines).replace(_NO_BREAK, " ")
    imports = [f"import {name}" for name in ("ml_dtypes",) if f"{name}." in body]
    imports += "import numpy as np", "import onnx", "from onnx.reference import ReferenceEvaluator"
    return "\n".join([*imports, "", body])


def _enclosed(opening: str, items: list[str], closing: str) -> str:
    line = opening + ", ".join(items) + closing
    if len(line) <= _WIDTH and "\n" not in line:
        return line
    wrapper = textwrap.TextWrapper(_WIDTH, " " * 4, " " * 8, break_on_hyphens=False)
    # A line break inside a string would change its value.
    rows = (f"    {item}," if item.count('"') > 2 else wrapper.fill(f"{item},") for item in items)
    return "\n".join([opening, *rows, closing])


def _array(value: Any) -> Any:
    import numpy as np
    import onnx

    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.generic) else value


def _literal(value: Any) -> str:
    """Python's spelling of an input, or of an attribute's value."""
    import numpy as np
    import onnx

    if isinstance(value, onnx.TensorProto):
        return f"onnx.numpy_helper.from_array({_literal(_array(value))})"
    if isinstance(value, onnx.GraphProto):
        return f'onnx.parser.parse_graph("""\n{onnx.printer.to_text(value)}""")'
    if isinstance(value, np.ndarray):
        return _array_literal(value)
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, (str, bytes)):
        return json.dumps(value.decode() if isinstance(value, bytes) else value, ensure_ascii=False)
    if isinstance(value, float):
        return str(np.float32(value)).replace("inf", "np.inf").replace("nan", "np.nan")
    return repr(value)


def _array_literal(array: Any) -> str:
    import numpy as np

    name, flat = array.dtype.name, array.ravel()
    kind = "object" if array.dtype.kind in "OU" else "bool" if name == "bool" else f"np.{name}"
    if kind.startswith("np.") and not hasattr(np, name):
        kind = f"ml_dtypes.{name}"
    shape = str(array.shape).replace(" ", _NO_BREAK)
    if array.size > len(_NORMAL) and kind.startswith("np."):
        if np.array_equal(flat, flat[0] + np.arange(array.size)):
            span = f"{flat[0]:g}, {flat[-1] + 1:g}"
            return f"np.arange({span}, dtype={kind}).reshape({shape})"
        if (flat == flat[0]).all():
            return f"np.full({shape}, {_literal(flat[0].item())}, {kind})"
        if np.array_equal(flat, np.resize(flat[: len(_NORMAL)], array.size)):
            return f"np.resize({_array_literal(flat[: len(_NORMAL)])}, {shape})"
    if not array.size:
        return f"np.empty({shape}, {kind})"
    return f"np.array({_literal(array.tolist())}, {kind})"
