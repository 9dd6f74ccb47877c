"""Measures how often opatlas agrees with a built-in backend that is used directly.

    .venv-backends/bin/python -m tests.backends SOURCE BACKEND FOLDER [MEASURE_OPTION...]

It saves one-operator calls and small networks in FOLDER, and tries each with the backend. Then it
measures their operators, and compares `check-model` with what happened. Both steps are kept in
FOLDER: delete the snapshot to measure again.
"""

import gc
import importlib
import json
import multiprocessing
import sys
import warnings
from pathlib import Path

import opatlas
from opatlas.catalog.support.model_reader import read_model
from tests.backends import direct
from tests.helpers import run


def error_of(convert, *model):
    try:
        convert(*model)
    except BaseException as error:
        return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
    return ""


def error_in_a_child(convert, *model):
    """The consumers of ONNX crash on some models."""
    reader, writer = multiprocessing.Pipe(False)
    child = multiprocessing.Process(target=lambda: writer.send(error_of(convert, *model)))
    child.start()
    child.join()
    return reader.recv() if reader.poll() else "It crashed."


def outcomes(source, backend, folder, kind):
    """Each case's name, file and error."""
    if not (file := folder / f"{backend}-{kind}.json").exists():
        cases = getattr(importlib.import_module(f"tests.backends.{source}_cases"), kind)
        convert = getattr(direct, f"{source}_{backend}")
        attempt = error_in_a_child if source == "onnx" else error_of
        if source == "onnx":  # each child then starts with the backend imported
            importlib.import_module("cv2" if backend == "opencv" else backend)
        results = []
        for name, path, *model in cases(folder):
            results.append((name, str(path), attempt(convert, *model)))
            gc.freeze()  # Core ML collects all garbage several times for each model
        file.write_text(json.dumps(results))
    return json.loads(file.read_text())


def main(source, backend, folder, *options):
    (folder := Path(folder, source).resolve()).mkdir(parents=True, exist_ok=True)
    found = {kind: outcomes(source, backend, folder, kind) for kind in ("calls", "models")}
    snapshot = folder / f"{backend}.opatlas"
    if not snapshot.exists():
        support = opatlas.load(source).support
        paths = [Path(path) for cases in found.values() for _, path, _ in cases]
        calls = {node.use.call for path in paths for node in read_model(path, support).nodes}
        only = [f"--only={name}" for name in sorted({f"{c.domain}:{c.name}" for c in calls})]
        done = run(
            "opatlas",
            "measure",
            "-s",
            source,
            "--backend",
            backend,
            *only,
            *options,
            "-o",
            snapshot,
        )
        print(done.stdout, done.stderr)
    reference = opatlas.load(f"snapshot:{snapshot}")
    (device,) = (
        d for build in reference.catalog.inspected if build.is_backend for d in build.measured
    )
    for kind, cases in found.items():
        answers = []
        for name, path, error in cases:
            outcome = opatlas.check_model(reference, path, device)
            answers.append(
                outcome.supported if outcome.supported is None else outcome.supported != bool(error)
            )
            if not answers[-1]:
                ours = [*dict.fromkeys(f"{n.operator}: {n.reason}" for n in outcome.blockers)][:3]
                print(f"  {name}: {outcome.supported} {ours}; {error or 'it ran'}")
        refused = sum(bool(error) for *_, error in cases)
        right, wrong, unknown = map(answers.count, (True, False, None))
        print(f"{device}: {len(cases)} {kind}, {refused} refused. {right=}, {wrong=}, {unknown=}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:])
