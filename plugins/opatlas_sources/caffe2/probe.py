"""Dumps Caffe2's registry. Runs in the framework's interpreter."""

from __future__ import annotations

from typing import Any


def probe() -> dict[str, Any]:
    import torch
    from caffe2.python import core, workspace

    schemas = workspace.C.OpSchema
    registered = set(core._GetRegisteredOperators())
    # An engine's base may have a schema without being registered itself.
    bases = {name.partition("_ENGINE_")[0] for name in registered}
    return {
        "version": str(torch.__version__),
        "revision": torch.version.git_version,
        "has_cuda": bool(torch.version.cuda),
        "names": [
            {
                "name": name,
                "schema": _schema(schemas.get(name)),
                "CPU": schemas.get_cpu_impl(name),
                "CUDA": schemas.get_cuda_impl(name),
            }
            for name in sorted(registered | bases)
        ],
    }


def _schema(schema: Any) -> dict[str, Any] | None:
    if schema is None:
        return None
    return {
        "file": schema.file,
        "line": schema.line,
        "doc": schema.doc or "",
        "arguments": [(arg.name, arg.description or "", arg.required) for arg in schema.args],
        "inputs": [(name or "", text or "") for name, text in schema.input_desc],
        "outputs": [(name or "", text or "") for name, text in schema.output_desc],
        "input_count": (schema.min_input, schema.max_input),
        "output_count": (schema.min_output, schema.max_output),
    }
