"""Ways to run the product that many tests share."""

import subprocess
import sys
from pathlib import Path

from opatlas.catalog.builds import choose
from opatlas.model import Catalog, replace
from opatlas.model.builds import without_builds
from opatlas.plumbing.errors import Report
from opatlas.project import Project
from opatlas.project.options import parse_settings

ROOT = Path(__file__).parents[1]


def project(*sources, base=ROOT, report=None, cache=None, **options):
    settings = parse_settings({"sources": list(sources), **options}, "test")
    return Project(settings, Path(base), report or Report(), cache_folder=cache)


def operators(*sources, **arguments):
    """The operators as the newest builds report them, by `domain:name`."""
    catalog = choose(project(*sources, **arguments).collect())
    return {op.qualified_name: op for op in anonymous(catalog).operators}


def anonymous(catalog):
    """Without the ids of builds, for comparing with facts that a test has written out."""
    inspected = tuple(replace(build, id="") for build in catalog.inspected)
    return Catalog(tuple(map(without_builds, catalog.operators)), inspected, catalog.tiers)


def without_evidence(found):
    """Operators by name, for comparing what sources of different kinds say."""
    return {
        name: replace(
            op, implementations=tuple(replace(k, evidence="") for k in op.implementations)
        )
        for name, op in found.items()
    }


def run(program, *arguments, cwd=None, **keywords):
    """Run a program of this environment, such as `opatlas` or `mkdocs`."""
    command = [Path(sys.executable).with_name(program), *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", **keywords)


def write(folder, files):
    """Write `{relative path: text or bytes}` under a folder, and return the folder."""
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(folder)


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    command = ["git", *identity, *map(str, arguments)]
    return subprocess.run(
        command, cwd=folder, check=True, capture_output=True, encoding="utf-8"
    ).stdout.strip()
