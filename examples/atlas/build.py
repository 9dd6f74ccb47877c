"""Measures ONNX and PyTorch on real backends, and builds the atlas from the snapshots.

It installs packages from your package index. Repeat it to resume, or to retry what failed.
"""

import argparse
import os
import site
import subprocess
import sys
import sysconfig
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent


class Step(NamedTuple):
    framework: str
    packages: str
    command: str


STEPS = {
    "releases": Step("onnx", "", "collect -s onnxruntime"),
    "cpu": Step("onnx", "", "measure -s onnxruntime --device CPU"),
    "tract": Step("onnx", "tract", "measure -s onnx --backend tract"),
    "opencv": Step("onnx", "opencv-python-headless", "measure -s onnx --backend opencv"),
    "openvino": Step("onnx", "openvino", "measure -s onnx --backend openvino"),
    "webgpu": Step("onnx", "onnxruntime-ep-webgpu", "measure -s onnxruntime --device WebGPU"),
    # ExecuTorch comes first, because it decides which release of PyTorch is installed.
    "executorch": Step("torch", "executorch", "measure -s torch --backend executorch"),
    "torch-cpu": Step("torch", "torch", "measure -s torch --device CPU"),
    "torch-onnx": Step("torch", "torch onnxscript", "measure -s torch --backend onnx"),
    "coreml": Step("torch", "torch coremltools", "measure -s torch --backend coreml"),
}


def run(program: str, *arguments: str | Path) -> bool:
    path = Path(sysconfig.get_path("scripts"), program)
    return subprocess.run([path, *arguments]).returncode == 0


def environment(folder: Path) -> Path:
    """An interpreter that also sees this one's packages, so that ONNX is installed only once."""
    paths = sysconfig.get_paths("venv", {"base": folder, "platbase": folder})
    venv.create(folder, symlinks=os.name != "nt")
    Path(paths["purelib"], "outer.pth").write_text("\n".join(site.getsitepackages()), "utf-8")
    return Path(paths["scripts"], "python.exe" if os.name == "nt" else "python")


def command_of(step: Step, options: argparse.Namespace) -> list[str]:
    words = step.command.split()
    if words[0] == "collect":
        return words + [f"--release={release}" for release in options.release or ["1.*"]]
    if "--backend" in words:
        words.append(f"--types={options.types}")
    return words + [f"--only={pattern}" for pattern in options.only]


def take_snapshots(framework: str, options: argparse.Namespace) -> None:
    """A `.done` file holds the command of a finished step, since an interrupted one also writes."""
    folder = options.into / framework
    commands = {}
    for name in options.steps or STEPS:
        command, done = command_of(STEPS[name], options), folder / f"{name}.done"
        is_done = done.exists() and done.read_text("utf-8") == repr(command)
        if STEPS[name].framework == framework and not is_done:
            commands[name] = command
    if not commands:
        return
    python = environment(folder / "environment")

    def take(name: str, *more: str | Path) -> None:
        print(f"Running opatlas {' '.join(commands[name])}", flush=True)
        if run("opatlas", *commands[name], *more, "-o", folder / f"{name}.opatlas"):
            (folder / f"{name}.done").write_text(repr(commands[name]), "utf-8")
        else:
            print(f"The step {name} failed. The others go on.", file=sys.stderr)

    def install(name: str) -> bool:
        packages = STEPS[name].packages
        print(f"Installing {packages}", flush=True)
        if run("pip", "--python", python, "install", "-q", "--retries=2", *packages.split()):
            return True
        print(f"The step {name} is left out: its packages did not install.", file=sys.stderr)
        return False

    with ThreadPoolExecutor(2) as pool:
        tasks = [pool.submit(take, name) for name in commands if not STEPS[name].packages]
        # All installs end before a backend starts, because one may change another's packages.
        installed = [name for name in commands if STEPS[name].packages and install(name)]
        tasks += [pool.submit(take, name, "--python", python) for name in installed]
        try:
            for task in tasks:
                task.result()
        finally:
            pool.shutdown(cancel_futures=True)


def merge(framework: str, into: Path) -> bool:
    """Write the framework's one snapshot, unless no step has changed. Return whether it exists."""
    parts, merged = sorted((into / framework).glob("*.opatlas")), into / f"{framework}.opatlas"
    written = merged.stat().st_mtime if merged.exists() else 0
    if any(part.stat().st_mtime > written for part in parts):
        live = ["onnx", "onnxruntime"] if framework == "onnx" else []
        sources = [f"--source={source}" for source in (*live, *parts)]
        run("opatlas", "collect", *sources, "--replace", "-o", merged)
    return merged.exists()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", metavar="STEP", help=f"of {', '.join(STEPS)}")
    parser.add_argument("--only", action="append", default=[], metavar="PATTERN")
    parser.add_argument("--types", choices=["float32", "common", "all"], default="all")
    parser.add_argument("--release", action="append", help="of ONNX Runtime; by default all")
    parser.add_argument("--into", type=Path, default=HERE / ".cache", help="the snapshots' folder")
    parser.add_argument("--no-site", action="store_true", help="only take the snapshots")
    options = parser.parse_args()
    if unknown := [name for name in options.steps if name not in STEPS]:
        parser.error(f"there is no step {unknown[0]}. Choose among {', '.join(STEPS)}.")
    options.into = options.into.resolve()
    for framework in ("onnx", "torch"):
        take_snapshots(framework, options)
        if merge(framework, options.into):
            os.environ[f"ATLAS_{framework.upper()}"] = str(options.into / f"{framework}.opatlas")
        else:
            os.environ[f"ATLAS_HAS_{framework.upper()}"] = "false"
    if not (options.no_site or run("mkdocs", "build", "-f", HERE / "mkdocs.yml")):
        sys.exit(1)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("Interrupted. Repeat the command to resume.")
