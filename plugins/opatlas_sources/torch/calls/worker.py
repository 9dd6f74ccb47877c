"""The script that `opatlas measure` runs. Its tasks record samples, or replay them."""

from __future__ import annotations

import functools
import gc
import json
import os
import pickle
import re
import runpy
import warnings
import zlib
from typing import Any

import torch

from opatlas.collect.measuring.script_library import MakeAttempt, Result, invalid

from . import devices, opinfo_samples
from .measure_overload import Measurer
from .recording import Recorder
from .samples import TorchSample, overload_named
from .user_scripts import run_script

_state: dict[str, Any] = {}


def load(stage: str, folder: str, targets: str) -> None:
    warnings.simplefilter("ignore")
    _state.update(stage=stage, folder=folder, targets=json.loads(targets))


def start(asked: str) -> dict[str, str]:
    """Import libraries here, after the fork, since importing them may initialize the GPU."""
    torch.set_num_threads(1)
    gc.disable()  # this halves the time of the imports
    probe = runpy.run_path(os.path.join(os.path.dirname(os.path.dirname(__file__)), "probe.py"))
    for target in _state["targets"]:
        probe["load_target"](*target)
    device = _state["device"] = devices.find_device(asked)
    if _state["stage"] == "shipped":
        _state["programs"], _state["missing"] = opinfo_samples.programs()
    gc.freeze()
    gc.enable()
    return {"device": devices.device_name(device), "hardware": devices.hardware(device)}


def healthy() -> bool:
    device = _state["device"]
    if device != "cpu":
        torch.ones(2).to(device).cpu()
        devices.synchronize(device)
    return True


def measure(task: dict[str, Any], attempt: MakeAttempt, measurer: Any = Measurer) -> None:
    if "script" in task:
        attempt(functools.partial(_record_script, task["script"], task["file"]))
    elif "share" in task:
        _record_share(task["share"], task["shares"], set(task["words"]), attempt)
    else:
        for name in task["overloads"]:
            recorded = _samples(task["files"].get(name, ()), name)
            donors = [
                s
                for other, files in task["files"].items()
                if other != name
                for s in _samples(files, other)
            ]
            measurer(overload_named(name), _state["device"], attempt).measure(recorded, donors)


def _record_share(share: int, shares: int, words: set[str], attempt: MakeAttempt) -> None:
    """Record one share of the samples. With `words`, only those whose names match one."""
    if not share:
        attempt(lambda: invalid(missing=_state["missing"]))
    for number, (name, program) in list(enumerate(_state["programs"].items()))[share::shares]:
        if not words or words & {word[:4] for word in re.findall("[a-z]+", name.lower())}:
            for device in dict.fromkeys(("cpu", _state["device"])):
                file = f"shipped-{number}-{device.partition(':')[0]}"
                attempt(functools.partial(_record_program, program, device, file))


def _record_program(program: opinfo_samples.SampleRunner, device: str, file: str) -> Result:
    recorder = Recorder(lambda name: True)
    program(recorder, device)
    devices.synchronize(device)
    return _saved(recorder, file)


def _record_script(script: str, file: str) -> Result:
    recorder = Recorder(lambda name: not name.startswith("aten::"))
    failure = run_script(script, recorder)
    return _saved(recorder, file, failure=failure)


def _saved(recorder: Recorder, file: str, **more: str) -> Result:
    samples = {name: list(kept.values()) for name, kept in recorder.samples.items() if kept}
    content = pickle.dumps(samples)
    file += f"-{zlib.crc32(content):x}"  # a resumed run must replay samples that have changed
    with open(os.path.join(_state["folder"], file), "wb") as stream:
        stream.write(content)
    return invalid(file=file, overloads=list(samples), **more)


def _samples(files: list[str], name: str) -> list[TorchSample]:
    return [sample for file in files for sample in _read(file)[name]]


@functools.lru_cache(maxsize=None)
def _read(file: str) -> Any:
    with open(os.path.join(_state["folder"], file), "rb") as stream:
        return pickle.load(stream)
