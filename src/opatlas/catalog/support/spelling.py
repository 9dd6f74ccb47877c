"""Devices, versions and types, as people and error messages spell them."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from opatlas.catalog.support.runtime import runtime_rules
from opatlas.catalog.support.support import Support
from opatlas.model import ELEMENT_TYPES, Version, canonical_type, version_key
from opatlas.plumbing.errors import OpatlasError, suggest

# These names are not treated as typos, even if the catalogue has no such device.
_COMMON_DEVICES = ("CPU", "CUDA", "GPU", "HIP", "MPS", "NPU", "ROCM", "TPU", "XPU")
_DECORATION = re.compile(
    r"^(?:.*/)?(?:(?:physical_)?device[:_]|dispatchkey[.:]+)?|(?:executionprovider|:\d+)$", re.I
)
# A device may be written as an object: `torch.device('cuda:0')`, `Place(gpu:0)` and `CUDAPlace(0)`.
_OBJECT = re.compile(r"(?:\w+\.)*(?:(\w+)Place(?:\(\d*\))?|\w+\((?:type=)?['\"]?([\w:]+).*\))")
_C_TYPES = {"long": "int64", "int": "int32", "short": "int16", "char": "int8", "byte": "uint8"}


class BadQuestion(OpatlasError):
    """A question names something that the catalogue lacks. `problem` is a clause."""

    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(f"{problem[0].upper()}{problem[1:]}.{remedy}")
        self.problem = problem


def device_name(word: str, known: Sequence[str], aliases: Mapping[str, str]) -> str:
    """The known spelling of `cpu`, `cuda:0` or `CUDAExecutionProvider`, or else the bare word."""
    folded = {name.casefold(): meant.casefold() for name, meant in aliases.items()}

    def plain(name: str) -> str:
        return folded.get(name.casefold(), name.casefold())

    made = _OBJECT.fullmatch(word.strip())
    bare = _DECORATION.sub("", (made[1] or made[2]) if made else word.strip())
    found = (device for device in (*known, *_COMMON_DEVICES) if plain(device) == plain(bare))
    return word if word in known else next(found, bare)


def find_device(support: Support, word: str) -> tuple[str, str]:
    """A device, and an engine where the word names one too, as `QuantizedCPU` does."""
    rules = [runtime_rules(seen.framework) for seen in support.catalog.inspected]
    seen = support.inspected.devices
    known = [*seen, *(device for of in rules for device in of.devices)]
    name = device_name(word, known, {k: v for of in rules for k, v in of.device_aliases.items()})
    known += _COMMON_DEVICES
    if name in known:
        return name, ""
    pairs = ((device, engine) for device in known for engine in support.inspected.engines)
    if pair := next((p for p in pairs if (p[1] + p[0]).casefold() == name.casefold()), None):
        return pair
    bare = (name.removeprefix(engine) for of in rules for engine in of.automatic_engines)
    if device := next((device for device in bare if device in known), ""):  # `AutogradCUDA`
        return device, ""
    remedy = f" The catalogue has {', '.join(seen)}." if seen else ""
    raise BadQuestion(f"there is no device named `{word}`", suggest(name, known) + remedy)


def find_setup(support: Support, word: str) -> tuple[str, str]:
    """The device and the `Inspection.setup` that a word such as `T4` names; else just the word."""
    with suppress(BadQuestion):
        find_devices(support, word or "CPU")
        return word, ""
    builds = (build for build in support.catalog.inspected if build.measured)
    named = {(b.measured[0], b.setup) for b in builds if word.casefold() in b.setup.casefold()}
    return named.pop() if len(named) == 1 else (word, "")


def split_devices(words: str) -> list[str]:
    """Split at commas, except the one in `device(type='cuda', index=0)`."""
    return [word for word in re.split(r",(?! ?index=)", words) if word.strip()] or [words]


def find_devices(support: Support, words: str) -> list[str]:
    """Find each device of a comma-separated list, and keep their order."""
    return list(dict.fromkeys(find_device(support, word)[0] for word in split_devices(words)))


def find_version(word: str) -> Version:
    if not version_key(word) or word.strip().startswith("-"):
        raise OpatlasError(f"`{word}` is not a version. Give a number, such as 13 or 1.10.")
    return version_key(word)[0] if len(version_key(word)) == 1 else word.strip()


def find_type(support: Support, word: str) -> str:
    # Drop a module or an affix, as in `torch.float16`, `at::kHalf`, `DT_HALF` and `int8_t`.
    bare = re.sub(r"^(?:\w+(?:\.|::))*(?:k(?=[A-Z])|(?i:dt_))?|_t$", "", word.replace(" ", ""))
    name = canonical_type(bare.lower())
    if name in ELEMENT_TYPES:
        return name
    known = support.inspected.types
    if found := [word] if word in known else sorted(k for k in known if k.lower() == name):
        return found[0]
    if name in _C_TYPES:
        return _C_TYPES[name]
    remedy = suggest(name, sorted(known)) or " Use a name such as float32 or int64."
    raise BadQuestion(f"there is no type named `{word}`", remedy)
