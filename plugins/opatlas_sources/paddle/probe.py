"""Dumps Paddle's registry. Runs in the framework's interpreter."""

from __future__ import annotations

from typing import Any


def probe() -> dict[str, Any]:
    import paddle
    from paddle.base import core, framework

    names = sorted(core.get_all_op_names())
    return {
        "version": paddle.__version__,
        "commit": paddle.version.commit,
        "kernel_names": {name: core._get_phi_kernel_name(name) for name in names},
        "needs_kernel": sorted(core.get_all_op_names("phi") + core.get_all_op_names("fluid")),
        "kernels": core._get_registered_phi_kernels("all"),
        "protos": {
            proto.type: _proto(proto, core.get_op_attrs_default_value(proto.type.encode()))
            for proto in framework.get_all_op_protos()
        },
    }


def _proto(proto: Any, defaults: dict[str, Any]) -> dict[str, Any]:
    return {
        "comment": proto.comment,
        "inputs": [_fields(variable) for variable in proto.inputs],
        "outputs": [_fields(variable) for variable in proto.outputs],
        "attrs": [_fields(attr) for attr in proto.attrs],
        # JSON has no infinity, so values travel as text.
        "defaults": {name: _texts(value) for name, value in defaults.items()},
    }


def _fields(message: Any) -> dict[str, Any]:
    return {
        field.name: field.enum_type.values_by_number[value].name if field.enum_type else value
        for field, value in message.ListFields()
    }


def _texts(value: Any) -> str | list[str]:
    return [str(item) for item in value] if isinstance(value, list) else str(value)
