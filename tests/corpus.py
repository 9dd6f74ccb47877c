"""Other projects' releases, for the tests marked `corpus`. Each is fetched once, into `.cache/`.

A test names its input where it uses it: `root = corpus.sdist("horovod==0.28.1")`. Downloads go
through the registries' own clients, so they follow this machine's mirrors and proxies.
"""

import fcntl
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from functools import wraps
from pathlib import Path

CACHE = Path(__file__).parents[1] / ".cache" / "corpus"


def _kept(fetch):
    """Turn `fetch(folder, *names)` into a function of the names that returns the filled folder."""

    @wraps(fetch)
    def folder_of(*names):
        folder = CACHE / re.sub(r"[^\w.]+", "-", "-".join([fetch.__name__, *names])).strip("-")
        CACHE.mkdir(parents=True, exist_ok=True)
        with open(f"{folder}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # another test process may be fetching it
            if not folder.exists():
                with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                    fetch(Path(scratch, "new"), *names)
                    Path(scratch, "new").rename(folder)
        return folder

    return folder_of


def _run(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"
    return done.stdout


def _unpack(tarball, folder):
    folder.mkdir()
    _run("tar", "-xf", tarball, "--strip-components=1", "--no-same-owner", "-C", folder)


@_kept
def sdist(folder, requirement):
    """The unpacked source distribution. pip would run its setup.py, and unearth does not."""
    index = ["--index-url", url] if (url := os.environ.get("PIP_INDEX_URL")) else []
    _run(sys.executable, "-m", "unearth", *index, "--no-binary", "-d", folder.parent, requirement)
    _unpack(next(folder.parent.iterdir()), folder)


@_kept
def wheel(folder, requirement):
    """The unpacked wheel, without its dependencies."""
    pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
    _run(*pip, "--dest", folder.parent, requirement)
    shutil.unpack_archive(next(folder.parent.glob("*.whl")), folder, "zip")


@_kept
def environment(folder, *requirements):
    """A virtual environment with these packages. Its interpreter is `bin/python`."""
    _run(sys.executable, "-m", "venv", "--without-pip", folder)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    _run(*pip, "install", "--no-compile", *requirements)


@_kept
def conda(folder, specification):
    """A conda-forge package, installed without its dependencies."""
    create = ["micromamba", "create", "-y", "--no-deps"]
    _run(*create, "-r", folder.parent / "root", "-p", folder, "-c", "conda-forge", specification)


@_kept
def conda_environment(folder, *specifications):
    """conda-forge packages with their dependencies. Paths in their text files are out of date."""
    create = ["micromamba", "create", "-y", "-r", folder.parent / "root"]
    _run(*create, "-p", folder, "-c", "conda-forge", *specifications)


@_kept
def hugging_face(folder, repository, file):
    """A folder that holds one file of a model, under its path in the repository."""
    from huggingface_hub import hf_hub_download

    hf_hub_download(repository, file, local_dir=folder)


@_kept
def debian_source(folder, suite, package, version):
    """The unpacked upstream tarball of a source package, such as `bookworm pytorch 1.13.1`."""
    state = folder.parent
    mirror = re.search(r"'(\S+/debian)/dists/", _run("apt-get", "update", "--print-uris"))
    assert mirror, "apt's sources name no Debian mirror."
    (state / "sources.list").write_text(f"deb-src {mirror[1]} {suite} main\n")
    (state / "lists/partial").mkdir(parents=True)
    # apt keeps its lists in our folder, so it needs no root and the system's lists stay.
    apt = ["apt-get", f"-oDir::Etc::SourceList={state}/sources.list", "-oDir::Etc::SourceParts=-"]
    apt += [f"-oDir::State::Lists={state}/lists", f"-oDir::Cache={state}"]
    _run(*apt, "update", "--error-on=any")
    listing = _run(*apt, "source", "--print-uris", package, cwd=state)
    found = re.search(rf"^'\S+ \S+_{re.escape(version)}\S*\.orig\.tar.*", listing, re.MULTILINE)
    assert found, f"Debian {suite} no longer has {package} {version}:\n{listing}"
    address, name, _, checksum = shlex.split(found[0])
    _run("/usr/lib/apt/apt-helper", "download-file", address, state / name, checksum)
    _unpack(state / name, folder)
