"""Dumps TensorFlow's registry. Runs in the framework's interpreter."""

from __future__ import annotations

import base64
import contextlib
import inspect
import re
import sys
from typing import Any

_OPS_PACKAGE = "tensorflow.python.ops"
_OPERATOR_WORDS = {
    "multiply": "mul",
    "subtract": "sub",
    "divide": "realdiv",
    "truediv": "realdiv",
    "stack": "pack",
    "unstack": "unpack",
    "where": "select",
}
# These public functions run an operator, although neither their name nor their code shows it.
_RUN_BY = {
    "ComplexAbs": ("math.abs", "abs"),
    "Conv2DBackpropInput": ("nn.conv2d_transpose",),
    "Conv3DBackpropInputV2": ("nn.conv3d_transpose",),
    "DepthwiseConv2dNative": ("nn.depthwise_conv2d",),
    "MaxPool": ("nn.max_pool2d",),
    "RandomStandardNormal": ("random.normal",),
    "SelfAdjointEigV2": ("linalg.eigh", "linalg.eigvalsh"),
    **{
        f"{kind}{rank}": (f"signal.{kind}{rank}".lower(),)
        for kind in ("RFFT", "IRFFT")
        for rank in ("", "2D", "3D")
    },
}


def probe(library: str = "") -> dict[str, Any]:
    import tensorflow as tf
    from tensorflow.python.client import pywrap_tf_session as c_api

    before = None
    if library:
        before = _registry()
        with open(library, "rb"):  # so that a rebuilt library is probed again
            # `tf.load_op_library` also runs generated wrappers, which fail for some legal names.
            c_api.TF_LoadLibrary(library)
    else:
        _register_xla_kernels(tf)
    build = tf.sysconfig.get_build_info()
    return {
        "version": tf.__version__,
        "git_version": tf.__git_version__,
        "gpu": "CUDA"
        if build.get("is_cuda_build")
        else "ROCm"
        if build.get("is_rocm_build")
        else "",
        "registry": _registry(),
        "before": before,
        "identity": [tf.__version__, tf.__compiler_version__, str(sorted(build.items()))],
        "wrappers": {} if library else _wrappers(tf.raw_ops),
    }


def _registry() -> dict[str, str]:
    from tensorflow.python.client import pywrap_tf_session as c_api
    from tensorflow.python.framework import kernels

    lists = {
        "ops": c_api.TF_GetBuffer(c_api.TF_GetAllOpList()),
        "kernels": kernels.get_all_registered_kernels().SerializeToString(),
    }
    return {name: base64.b64encode(data).decode() for name, data in lists.items()}


def _register_xla_kernels(tf: Any) -> None:
    """Compile a function, since XLA registers its kernels only then. A build may have no XLA."""
    with contextlib.suppress(tf.errors.OpError):
        tf.config.set_visible_devices([], "GPU")  # or TensorFlow takes all GPU memory
        tf.function(lambda x: x + x, jit_compile=True, autograph=False)(tf.constant(1.0))


def _wrappers(raw_ops: Any) -> dict[str, Any]:
    functions = {name: item for name, item in vars(raw_ops).items() if inspect.isfunction(item)}
    aliases = _aliases(functions)
    return {
        name: {
            "doc": function.__doc__ or "",
            "aliases": [*aliases.get(name, ()), f"tf.raw_ops.{name}"],
            "parameters": {
                parameter.name: _plain(parameter.default)
                for parameter in inspect.signature(function).parameters.values()
            },
        }
        for name, function in functions.items()
    }


def _aliases(raw_ops: dict[str, Any]) -> dict[str, list[str]]:
    """Map each operator to the public functions that run it, such as `tf.nn.conv2d`."""
    generated = {inspect.unwrap(function).__code__: name for name, function in raw_ops.items()}
    modules = [m for name, m in list(sys.modules.items()) if name.startswith(_OPS_PACKAGE)]
    functions = {f for module in modules for f in _functions(list(vars(module).values()))}
    found: dict[str, list[tuple[bool, int, str]]] = {}
    for function in functions:
        names = vars(function).get("_tf_api_names", ())
        if names and not names[0].startswith(("raw_ops", "experimental", "__")):
            stem = _stem(names[0].rpartition(".")[2])
            operator = generated.get(function.__code__) or _meant(
                names[0], _called(function, generated, stem)
            )
            is_common = any("." not in name for name in names)  # top-level names rank first
            ranked = ((not is_common, rank, f"tf.{name}") for rank, name in enumerate(names))
            found.setdefault(operator, []).extend(ranked)
    for operator, names in _RUN_BY.items():
        found.setdefault(operator, []).extend((True, n, f"tf.{x}") for n, x in enumerate(names))
    return {operator: [name for *_, name in sorted(names)] for operator, names in found.items()}


def _functions(items: list[Any]) -> list[Any]:
    inner = (inspect.unwrap(item) for item in items if inspect.isfunction(item))
    return [function for function in inner if inspect.isfunction(function)]


def _called(function: Any, generated: dict[Any, str], stem: str, depth: int = 3) -> set[str]:
    """The operators that a function's code names, or that of its namesakes, such as `conv2d_v2`."""
    if function.__code__ in generated:
        return {generated[function.__code__]}
    names = function.__code__.co_names
    items = [function.__globals__.get(name) for name in names]
    modules = [vars(item) for item in items if type(item) is type(sys)]
    items += [module.get(name) for module in modules for name in names]
    return {
        operator
        for inner in _functions(items)
        if inner.__code__ in generated or (depth and stem in _stem(inner.__name__))
        for operator in _called(inner, generated, stem, depth - 1)
    }


def _meant(name: str, called: set[str]) -> str:
    """The newest of the operators whose name is closest to the function's; empty if none is."""
    module, _, last = name.rpartition(".")
    if module in ("sparse", "ragged"):
        called = {operator for operator in called if operator.lower().startswith(module)}
    stem = _stem(_OPERATOR_WORDS.get(last, last)).replace("reduce", "")
    stems = stem, _stem(module) + stem, f"matrix{stem}"
    return max((operator for operator in called if _stem(operator) in stems), default="")


def _stem(name: str) -> str:
    """`conv2d` for `Conv2D` and for `conv2d_v2`."""
    return re.sub(r"_|v\d$", "", name.lower())


def _plain(default: object) -> object:
    return default if isinstance(default, (bool, int, str)) else None
