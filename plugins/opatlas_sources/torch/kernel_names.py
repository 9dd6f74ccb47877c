"""What the name of a kernel says of its operator and its device.

The name in `"addmm_impl_cpu_" not implemented for` is free text in the kernel's dispatch macro.
By custom it is the operator's name, with words for the device and the variant.
"""

import re
from collections.abc import Iterator

_DEVICES = {"cpu": "CPU", "cuda": "CUDA", "mps": "MPS", "xpu": "XPU", "vml": "CPU"}
_DEVICES |= {"mlu": "MLU", "npu": "NPU"}
_DEVICES |= dict.fromkeys(("cublas", "cusolver", "gesvd", "gesvdj", "magma"), "CUDA")
_ONLY_ON_CUDA = re.compile(
    r"host_softmax\w*|upsample_\w+_(out_frame|nhwc)|fused_dropout|weight_norm_fwd_\w+"
)
_FILLERS = {
    *_DEVICES,
    *("kernel", "impl", "stub", "out", "frame", "template", "helper", "forward", "native"),
    *("slow", "host", "th", "thnn", "lastdim", "channels", "last", "nhwc", "reduced", "float"),
    *("scalar", "tensor", "all", "default"),
    *("with", "gemm", "fwd", "first", "dim", "ufunc", "mkl"),
}
_IRREGULAR = {
    "addmm_sparse": "addmm",
    "amp_foreach_non_finite_check_and_unscale": "_amp_foreach_non_finite_check_and_unscale_",
    "batch_norm_update_stats": "batch_norm",
    "check_uniform_bounds": "uniform_",
    "compute_columns3d": "conv3d",
    "compute_index_ranges_weights": "_upsample_bilinear2d_aa",
    "compute_indices_weights_cubic": "upsample_bicubic2d",
    "compute_indices_weights_linear": "upsample_bilinear2d",
    "compute_indices_weights_nearest": "upsample_nearest2d",
    "conv3_d": "conv3d",
    "conv_depthwise2d": "conv2d",
    "conv_transpose_3_d": "conv_transpose3d",
    "div_floor": "floor_divide",
    "div_trunc": "div",
    "flash_attention": "scaled_dot_product_attention",
    "grid_sampler3d": "grid_sampler_3d",
    "log_softmax_backward": "_log_softmax_backward_data",
    "lshift": "bitwise_left_shift",
    "max_values": "amax",
    "min_values": "amin",
    "nonzero_count": "nonzero",
    "rshift": "bitwise_right_shift",
    "softmax_backward": "_softmax_backward_data",
    "sorting_method_name": "sort",
    "triu_tril": "triu",
    "unfolded2d_copy": "conv2d",
}
_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z0-9]+")


def _words(kernel: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(kernel)]


def device_of(kernel: str) -> str:
    words = _words(kernel)
    engine = "Sparse" if "sparse" in words[1:] else ""
    named = (engine + _DEVICES[word] for word in words if word in _DEVICES)
    return next(named, "CUDA" if _ONLY_ON_CUDA.fullmatch(kernel) else "")


def operator_names(kernel: str) -> Iterator[str]:
    """Only words that are known to be filler are dropped: `my_add_cpu` is not `add`."""
    words = _words(kernel)
    core = "_".join(word for word in words if word not in _FILLERS)
    if core.startswith(("nll_loss_reduce", "nll_loss_no_reduce")):
        core = "nll_loss"
    core = _IRREGULAR.get(core, core)
    yield kernel.removeprefix("_th_")
    if core:
        yield from (
            core,
            f"linalg_{core}",
            f"special_{core}",
            f"{core}_loss",
            f"{core}_",
            f"_{core}",
            f"native_{core}",
            core.replace("_backward", "_loss_backward"),
        )
    while words and words[-1] in _FILLERS:  # the operator's own name may hold such a word
        words.pop()
        yield from ("_".join(words), "_".join(["", *words]))
