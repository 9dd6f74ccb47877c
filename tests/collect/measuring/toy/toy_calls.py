import ctypes
import os
import sys
import time
from functools import partial

from opatlas.collect.measuring.script_library import Refusal, equals

state = {"spoiled": False, "damaged": False}


def start(device):
    if device.upper() not in ("CPU", "TOY"):
        sys.exit("This machine has no such device. Choose CPU or TOY.")
    return {"device": "CPU"} if device.upper() == "CPU" else {"device": "TOY", "hardware": "Toy 1"}


def healthy():
    return not state["spoiled"]


def call(name, kind, rank=2):
    print("noise that must not be taken for an event")
    with open("calls.log", "a") as log:
        log.write(f"{name} {kind}\n")
    if state["spoiled"] or name == "BadSample":
        raise ValueError("no good")
    if state["damaged"] or (name, kind) == ("Crash", "float16"):
        ctypes.string_at(0)
    while name == "Wait" and os.path.exists("wait"):
        time.sleep(0.02)
    if kind == "float16":
        state.update(spoiled=name == "Spoil", damaged=name == "Damage")
        if name == "Hang":
            time.sleep(600)
        if name in ("NoHalf", "Spoil") or (name == "Mixed" and rank == 5):
            raise TypeError(f"{os.getcwd()}/half.cc:7: no half at {id(state):#x}\nand a trace")


def load_model(mode, kind):
    assert "opatlas" not in sys.modules  # the framework's interpreter may lack it
    if (mode, kind) == ("b", "int8"):
        raise Refusal("no such mode", "load")


def write_then_die(descriptor, data, write=os.write):
    written = write(descriptor, data)
    return os._exit(1) if b'"done"' in data else written


def measure(name, attempt):
    if name == "Late":  # the process dies between two tasks
        os.write = write_then_die
    attempt = partial(attempt, operator=f"toy:{name}")
    if name == "Staged":
        for mode, kind in (("a", "float32"), ("b", "float32"), ("a", "int8"), ("b", "int8")):
            function = partial(load_model, mode, kind)
            attempt(function, types={"T": kind}, sample=mode, conditions=[equals("mode", mode)])
        return
    if name == "Control":
        attempt(lambda: None, types={"T": "int8"}, device="Other")
        attempt(lambda: 1 / 0, types={"T": "int8"})
        return
    for rank in (2, 5) if name == "Mixed" else (2,):
        for kind in ("float32", "float16", "int8"):
            function = partial(call, name, kind, rank)
            attempt(function, types={"T": kind}, sample=rank, detail=f"{rank}-D input")
            if name == "Broken":
                raise KeyError("shape")
