"""PyTorch's own operators that need a build option. Other builds register them too, and raise."""

import re
from collections.abc import Container

from opatlas.model import RAISES, Operator, replace
from opatlas_sources.torch.dispatch import with_trait

# Maps a library's word in an operator's name or namespace to the build option that it needs.
_OPTIONS = {
    "miopen": "USE_ROCM",
    "cudnn": "USE_CUDNN",
    "cslt": "USE_CUSPARSELT",
    "mkldnn": "USE_MKLDNN",
    "onednn": "USE_MKLDNN",
    "mkl": "USE_MKL",
    "nnpack": "USE_NNPACK",
    "fbgemm": "USE_FBGEMM",
}
_LIBRARY = re.compile(rf"(?<![a-z])({'|'.join(_OPTIONS)})(?![a-z])")


def with_conditions(overload: Operator, lacks: Container[str] = ()) -> Operator:
    """`lacks` has the options that are known to be off in the build."""
    if not (library := _LIBRARY.search(overload.qualified_name)):
        return overload
    # `cudnn_is_acceptable` and its like answer in every build.
    if any([output.type for output in schema.outputs] == ["bool"] for schema in overload.schemas):
        return overload
    option = _OPTIONS[library[1]]
    # Merged builds share one composite kernel, so it is not marked as raising for one of them.
    kernels = (
        with_trait(replace(k, condition=option), RAISES, option in lacks and not k.composite)
        for k in overload.implementations
    )
    return replace(overload, implementations=tuple(kernels))
