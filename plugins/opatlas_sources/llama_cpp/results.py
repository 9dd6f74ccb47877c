"""What `test-backend-ops --output csv` writes, in its modes support, test and perf."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from opatlas.model import canonical_type
from opatlas.results import BadRow, ResultFormat, Trial

DOMAIN = "ggml"
_REFERENCE = "CPU"  # the test mode compares each backend with this one
_NO_OPERATOR = ("", "CONTEXT_ERROR", "BUILD_ERROR")
_FLAGS = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False}
_NO_MESSAGE = ("yes", "no", "not supported")
_PARAMETER = re.compile(r"(\w+)=(\[[^]]*\]|[^,]*)")
_TYPE = re.compile(r"[a-z]+\d\w*", re.I)  # f16 and q4_K, but not a pool_type or a tri_type


class BackendOpsFormat(ResultFormat):
    framework = "llama.cpp"
    required = ("backend_name", "op_name", "op_params", "supported")

    def trials(self, rows: Iterable[dict[str, str]]) -> Iterator[Trial]:
        devices, of_reference = set(), []
        for row in rows:
            if row["op_name"] not in _NO_OPERATOR:
                trial = _trial(row)
                is_comparison = trial.device == _REFERENCE and row.get("test_mode") == "test"
                if is_comparison and trial.result == "refused":
                    of_reference.append(trial)
                else:
                    devices.add(trial.device)
                    yield trial
        # Keep the CPU's rows only if it is tested: another backend's test lists only its refusals.
        if not devices or _REFERENCE in devices:
            yield from of_reference


def _trial(row: dict[str, str]) -> Trial:
    if (is_supported := _FLAGS.get(row["supported"].lower())) is None:
        raise BadRow(
            f"`supported` is `{row['supported']:.80}`, not 0 or 1. "
            "Run test-backend-ops again, and save only its standard output."
        )
    message = row.get("error_message", "")
    message = "" if message.lower() in _NO_MESSAGE else message
    types, parameters = _parameters(row["op_name"], row["op_params"])
    return Trial(
        row["op_name"],
        row.get("backend_reg_name") or _backend(row["backend_name"]),
        "ran" if is_supported and not message else "refused",  # a wrong result has a message
        types,
        DOMAIN,
        message=message,
        parameters=parameters,
        evidence="registered" if row.get("test_mode") == "support" else "",  # nothing ran
    )


def _backend(device: str) -> str:
    """`CUDA0` is CUDA. A failed comparison prints its error in front of the row."""
    name = device.rstrip('"').rpartition('"')[2]
    return re.split("[,:]", name)[0].rstrip("0123456789") or name


@lru_cache(maxsize=1 << 16)  # every backend's file lists the same tests
def _parameters(operator: str, text: str) -> tuple[tuple[tuple[str, str], ...], dict[str, str]]:
    """The types of a test, and its other parameters."""
    parameters = dict(_PARAMETER.findall(text))
    names = [name for name in parameters if "type" in name and _TYPE.fullmatch(parameters[name])]
    types = {name: canonical_type(parameters.pop(name)) for name in names}
    # Files from older commits give one type where newer ones give two.
    if both := types.pop("type_KV", None):
        types |= {"type_K": both, "type_V": both}
    if operator == "SET_ROWS" and (written := types.pop("type", None) or types.get("type_dst")):
        types = {"type_dst": written, "type_src": "float32"} | types
    return tuple(types.items()), parameters
