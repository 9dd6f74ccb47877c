"""An environment for each release of a framework, installed with uv. Only `--release` gets here."""

import configparser
import contextlib
import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import textwrap
from functools import partial
from pathlib import Path

import platformdirs

from opatlas.collect.probe import interpreter
from opatlas.collect.request import Request
from opatlas.model import Release
from opatlas.plumbing.cache import digest
from opatlas.plumbing.errors import OpatlasError

_PYTHON = "Scripts/python.exe" if sys.platform == "win32" else "bin/python"
_NO_RELEASE = "No solution found"


class Environments:
    def __init__(self, request: Request) -> None:
        self._source, self._python = request.source, interpreter(request.spec, request.base)
        # Someone who has installed onnxruntime-gpu means the releases of that package.
        installed = importlib.metadata.packages_distributions().get(self._source.package)
        self.package = min(installed or [self._source.distribution or self._source.package])
        search = f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ.get('PATH', '')}"
        if not (uv := shutil.which("uv", path=search)):
            raise OpatlasError("--release needs uv. Install it with `pip install uv`.")
        self._uv, self._pip = uv, _pip_settings()

    def releases(self) -> list[Release]:
        """List the releases with a wheel for this Python, one by one, as uv has no such list."""
        found: list[Release] = []
        while True:
            try:
                found.append(self._newest(found))
            except OpatlasError as error:
                if found and _NO_RELEASE in str(error):
                    return found
                raise OpatlasError(f"Cannot list the releases of {self.package}: {error}") from None

    def _newest(self, others: list[Release]) -> Release:
        wanted = self.package + ",".join(f"!={release}" for release in others)
        ask = partial(self._resolve, "compile", self._python, "--no-deps", "-", given=wanted)
        with contextlib.suppress(OpatlasError):
            if others:  # an earlier call put the index's page in uv's cache
                return ask("--offline").rpartition("==")[2].split()[0]
        return ask().rpartition("==")[2].split()[0]

    def python(self, release: Release) -> str:
        """The interpreter of a release's environment. The first call installs it."""
        beside, *others = self._source.installs(release)
        installs = [[f"{self.package}=={release}", *beside], *others]
        name = f"{self.package}-{release}-{digest(Path(self._python).resolve(), installs)[:8]}"
        folder = platformdirs.user_cache_path("opatlas") / "releases" / name
        if (folder / _PYTHON).exists():
            return str(folder / _PYTHON)
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            # An environment gets its name last, so that an interrupted one is never used.
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                new = Path(scratch, name)
                self._run("venv", "--no-project", "--python", self._python, str(new))
                for arguments in installs:
                    words = (word.replace("{environment}", str(new)) for word in arguments)
                    self._resolve("install", str(new / _PYTHON), *words)
                if not (folder / _PYTHON).exists():  # another run may have been quicker
                    shutil.rmtree(folder, ignore_errors=True)
                    new.rename(folder)
        except OSError as error:
            raise OpatlasError(f"Cannot write to {folder.parent}: {error.strerror}.") from None
        return str(folder / _PYTHON)

    def _resolve(self, command: str, python: str, *arguments: str, given: str = "") -> str:
        options = ["--python", python, "--only-binary", self.package]
        if self._pip.get("no-index", "").lower() in ("1", "true", "yes", "on"):
            options.append("--no-index")
        return self._run("pip", command, *options, *arguments, given=given)

    def _run(self, *arguments: str, given: str = "") -> str:
        variables = _uv_variables(self._pip) | dict(os.environ) | {"NO_COLOR": "1"}
        command = [self._uv, "--no-progress", *arguments]
        done = subprocess.run(command, input=given.encode(), capture_output=True, env=variables)
        if done.returncode:
            said = re.sub(r"(?m)^Using .*|[×╰─▶]", "", done.stderr.decode(errors="replace"))
            raise OpatlasError(f"uv says: {textwrap.shorten(said, 500)}")
        return done.stdout.decode(errors="replace")


def _pip_settings() -> dict[str, str]:
    """Uv reads none of pip's configuration, which is where most people name their index."""
    name = "pip.ini" if sys.platform == "win32" else "pip.conf"
    site, user = platformdirs.site_config_path, platformdirs.user_config_path
    folders = site("pip", False), "/etc", "~/.pip", "~/.config/pip", user("pip", False, None, True)
    files = [Path(folder, name).expanduser() for folder in (*folders, sys.prefix)]
    named = os.environ.get("PIP_CONFIG_FILE", "")
    parser = configparser.RawConfigParser()
    with contextlib.suppress(configparser.Error, UnicodeError):
        parser.read([] if named == os.devnull else [*files, named], encoding="utf-8-sig")
    stated = [
        item for part in ("global", "install") if part in parser for item in parser.items(part)
    ]
    stated += [(key[4:], value) for key, value in os.environ.items() if key.startswith("PIP_")]
    return {key.lower().replace("_", "-"): value for key, value in stated}


def _uv_variables(pip: dict[str, str]) -> dict[str, str]:
    variables = {
        "UV_INDEX_URL": pip.get("index-url", ""),
        "UV_EXTRA_INDEX_URL": " ".join(pip.get("extra-index-url", "").split()),
        "UV_FIND_LINKS": ",".join(pip.get("find-links", "").split()),
        "UV_INSECURE_HOST": " ".join(pip.get("trusted-host", "").split()),
        "SSL_CERT_FILE": pip.get("cert", ""),
    }
    if variables["UV_EXTRA_INDEX_URL"]:  # pip looks in every index, and uv only in the first
        variables["UV_INDEX_STRATEGY"] = "unsafe-best-match"
    return {name: value for name, value in variables.items() if value}
