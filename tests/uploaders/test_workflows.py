"""The project's workflow and the manual's recipe: linted, and run against a bare repository."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.helpers import ROOT, git, write

pytestmark = pytest.mark.integration


def example(title):
    manual = (ROOT / "docs/publishing.md").read_text()
    return re.search(rf'```yaml title="{title}"\n(.*?)```', manual, re.DOTALL)[1]


def workflow(name):
    if name == "own":
        return (ROOT / ".github/workflows/ci.yml").read_text()
    return example(".github/workflows/reference.yml")


@pytest.mark.parametrize("name", ["own", "recipe"])
def test_actionlint_accepts_it(name):
    result = subprocess.run(
        ["actionlint", "-"], input=workflow(name), capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout


def play(text, event, origin, folder):
    """Run each job in a fresh clone, without the steps that install packages or run the tests."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    artifacts = folder / "artifacts"

    def applies(item):
        return item.get("if", f"github.event_name == '{event}'").endswith(f" == '{event}'")

    for name, job in yaml.safe_load(text)["jobs"].items():
        variants = job.get("strategy", {}).get("matrix", {}).get("include", [{}])
        for number, variant in enumerate(variants if applies(job) else []):
            steps = json.dumps(job["steps"])
            for key, value in variant.items():
                steps = steps.replace(f"${{{{ matrix.{key} }}}}", value)
            clone = folder / f"{name}-{number}"
            for step in filter(applies, json.loads(steps)):
                action, inputs = step.get("uses", "").partition("@")[0], step.get("with", {})
                if action == "actions/checkout":
                    git(origin, "clone", "--depth=1", origin.as_uri(), clone)
                elif action == "actions/upload-artifact":
                    copy = shutil.copytree if (clone / inputs["path"]).is_dir() else shutil.copy
                    artifacts.mkdir(exist_ok=True)
                    extra = {"dirs_exist_ok": True} if copy is shutil.copytree else {}
                    copy(clone / inputs["path"], artifacts, **extra)
                elif action == "actions/download-artifact":
                    shutil.copytree(artifacts, clone / inputs["path"])
                elif "run" in step and not step["run"].startswith(("pip install", ".ci/run")):
                    subprocess.run(step["run"], shell=True, cwd=clone, env=environment, check=True)


@pytest.mark.parametrize("name", ["own", "recipe"])
def test_a_merge_publishes_and_a_pull_request_does_not(name, tmp_path):
    config = example("mkdocs.yml") + "      include: [Relu]\n"
    if name == "own":
        config = re.sub(r"sources: .*", "sources: [onnx]", config)
    work = write(tmp_path / "work", {"mkdocs.yml": config, "docs/index.md": "# Kernels\n"})
    git(work, "init", "-b", "main")
    git(work, "add", ".")
    git(work, "commit", "-m", "Start")
    origin = tmp_path / "origin.git"
    git(tmp_path, "clone", "--bare", work, origin)

    play(workflow(name), "pull_request", origin, tmp_path / "pull")
    assert git(origin, "branch", "--list", "gh-pages") == ""
    play(workflow(name), "push", origin, tmp_path / "merge")
    assert "Relu" in git(origin, "show", "gh-pages:operators/ai.onnx/Relu/index.html")
