"""Which kernels belong to which operator."""

import re
from collections.abc import Iterator

from opatlas.model import Implementation, canonical_types

DOMAIN = "paddle"
# Backends that are a library on a device, and not a device. A CUDA build has KPS kernels as GPU's.
_ENGINES = {"GPUDNN": "GPU", "ONEDNN": "CPU", "KPS": "XPU"}
_SPARSE_FORMS = re.compile(r"_(coo|csr)(_(coo|csr|dense))?(?=(_grad)?$)")


def join(kernel_names: dict[str, str], registered: set[str]) -> dict[str, list[str]]:
    """The kernels of each operator. `kernel_names` is Paddle's own table, which has gaps."""
    unclaimed = registered - set(kernel_names.values())
    sparse: dict[str, list[str]] = {}
    for kernel in sorted(unclaimed):
        if operator := _sparse_operator(kernel):
            sparse.setdefault(operator, []).append(kernel)
    joined = {}
    for name, kernel in kernel_names.items():
        if kernel in registered:
            joined[name] = [kernel]
        else:
            others = (other for other in _other_names(name, kernel_names) if other in unclaimed)
            joined[name] = sparse.get(name) or list(others)[:1]
    return joined


def implementations(kernel: str, keys: list[str]) -> Iterator[Implementation]:
    """Yield one for each backend and layout. A key is `(CPU, Undefined(AnyLayout), float32)`."""
    types: dict[tuple[str, str], list[str]] = {}
    for key in keys:
        backend, layout, element = split_key(key)
        types.setdefault((backend, layout), []).append(element)
    for (backend, layout), elements in sorted(types.items()):
        any_type = any(element.startswith("Undefined") for element in elements)
        yield implementation(kernel, backend, layout, [] if any_type else elements)


def implementation(kernel: str, backend: str, layout: str, types: list[str]) -> Implementation:
    """Empty `types` means any type. oneDNN's layout is no constraint, as Paddle converts to it."""
    is_free = layout in ("ALL_LAYOUT", backend) or "AnyLayout" in layout
    return Implementation(
        device_of(backend),
        engine=backend if backend in _ENGINES else "",
        symbol=kernel,
        types={"T": canonical_types(types)} if types else {},
        types_known=True,
        constraints={} if is_free else {"layout": (layout,)},
    )


def device_of(backend: str) -> str:
    return _ENGINES.get(backend, backend)


def split_key(key: str) -> list[str]:
    return key[1:-1].split(", ")


def _other_names(name: str, kernel_names: dict[str, str]) -> Iterator[str]:
    yield name
    yield re.sub(r"_v\d$", "", name)
    if gradient := re.fullmatch(r"(.+?)_grad(_grad)?", name):
        forward = kernel_names.get(gradient[1], gradient[1])
        yield f"{forward}_double_grad" if gradient[2] else f"{forward}_grad"


def _sparse_operator(kernel: str) -> str | None:
    """`sparse_add` has the kernels `add_coo_coo`, `add_coo_dense` and `add_csr_csr`."""
    if conversion := re.fullmatch(r"(?:coo|csr|dense)_to_(coo|csr|dense)(_grad)?", kernel):
        form = "dense" if conversion[1] == "dense" else f"sparse_{conversion[1]}"
        return f"sparse_to_{form}{conversion[2] or ''}"
    bare = _SPARSE_FORMS.sub("", kernel)
    return f"sparse_{bare}" if bare != kernel or kernel.startswith("sparse_coo_") else None
