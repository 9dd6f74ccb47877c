"""Dumps TensorFlow's registry. Runs in the framework's interpreter."""

from __future__ import annotations

import base64
import contextlib
from typing import Any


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
        "gpu": "CUDA" if build.get("is_cuda_build") else "ROCm" * bool(build.get("is_rocm_build")),
        "registry": _registry(),
        "before": before,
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
    """They appear when the first function is compiled. A build may have no XLA."""
    with contextlib.suppress(tf.errors.OpError):
        tf.config.set_visible_devices([], "GPU")  # or TensorFlow takes all their memory
        tf.function(lambda x: x + x, jit_compile=True, autograph=False)(tf.constant(1.0))


def _wrappers(raw_ops: Any) -> dict[str, Any]:
    import inspect

    return {
        name: {
            "doc": function.__doc__ or "",
            "parameters": {
                parameter.name: _plain(parameter.default)
                for parameter in inspect.signature(function).parameters.values()
            },
        }
        for name, function in vars(raw_ops).items()
        if inspect.isfunction(function)
    }


def _plain(default: object) -> object:
    return default if isinstance(default, (bool, int, str)) else None
