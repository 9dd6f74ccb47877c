"""Infers the devices that a function serves from its code, its name and its file name."""

import re

from opatlas.scanning.cpp.call_graph import ReachedFunction
from opatlas.scanning.cpp.symbol_index import CppFunction

_ON_GPU = re.compile(
    r"<< ?<|\b(cuda|hip)(Launch\w*|Stream_t)\b|(CUDA|HIP)(Stream|Guard|Blas)"
    r"|\b(cu|hip|roc)(blas|dnn|fft|sparse|solver)\w*\s*[(:]|\bcub::Device"
)
_ON_CPU = re.compile(r"(^|_)cpu(_|$)|[a-z]CPU|\wCpu")
_CPU_FILE = re.compile(r"(?i)(^|[/_])cpu[/_.]")
_MOVES_OR_CHECKS = re.compile(r"(?i)^_*(is|on)_|check|assert|ensure|valid|(^|_)(to|from)_?cpu")
_DEVICE_TEST = re.compile(
    r"\bis_(cpu|cuda|mps|xpu|mlu|npu|musa)\b|[=!]=\s*[\w:]*::k?([A-Z]{3,4})\b"
)


def starts_by_device(steps: list[ReachedFunction], is_hip_tree: bool) -> dict[str, CppFunction]:
    """Map each device that the calls reach to the first function that is specific to it."""
    starts: dict[str, CppFunction] = {}
    gpu = "HIP" if is_hip_tree or _is_hip(steps) else "CUDA"
    for step in steps:
        function = step.trail[-1]
        if (
            _ON_CPU.search(function.name)
            and any(step.names.values())
            and not _MOVES_OR_CHECKS.search(function.name)
            and not any(map(_is_gpu_file, step.trail[1:] or step.trail))
        ):
            starts.setdefault("CPU", function)
        elif _ON_GPU.search(step.function.body):
            starts.setdefault(gpu, next(filter(_is_gpu_file, step.trail), step.trail[0]))
    first = steps[0].function
    if starts or not any(steps[0].names.values()) or re.search("(?i)cpu|host", first.name):
        return starts
    # The function takes a tensor but its code names no device, so go by its file name.
    if _is_gpu_file(first):
        return {gpu: first}
    return {"CPU": first} if _CPU_FILE.search(first.path) else {}


def devices_tested(steps: list[ReachedFunction]) -> set[str]:
    tests = (test for step in steps for test in _DEVICE_TEST.findall(step.function.body))
    return {(method or constant).upper() for method, constant in tests}


def _is_hip(steps: list[ReachedFunction]) -> bool:
    code = "".join(step.function.body for step in steps)
    return any(step.function.path.endswith(".hip") for step in steps) or bool(
        re.search("hipStream_t|HIPStream", code) and not re.search("cudaStream_t|CUDAStream", code)
    )


def _is_gpu_file(function: CppFunction) -> bool:
    return function.path.endswith((".cu", ".cuh", ".hip"))
