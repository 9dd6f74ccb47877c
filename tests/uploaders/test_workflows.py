"""The action and the workflows that use it: linted, and run against a bare repository."""

import gzip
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
from tests.sites import manifest, op

pytestmark = pytest.mark.integration
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
MKDOCS = "site_name: Kernels\nplugins:\n- opatlas:\n    sources: ['manifest:ops.json']\n"
ZENSICAL = """[project]
site_name = "Kernels"
plugins.opatlas.sources = ["manifest:ops.json"]
"""


def example(title):
    manual = (ROOT / "docs/publishing.md").read_text()
    return re.search(rf'```yaml title="{title}"\n(.*?)```', manual, re.DOTALL)[1]


def workflow(name):
    if name == "own":
        return (ROOT / ".github/workflows/ci.yml").read_text()
    return example(f".github/workflows/{name}.yml").replace("OWNER/opatlas@main", "./")


@pytest.mark.parametrize("name", ["own", "reference", "backends"])
def test_actionlint_accepts_it_and_the_inputs_that_it_gives_the_action(name, tmp_path):
    files = {".github/workflows/it.yml": workflow(name), "action.yml": yaml.safe_dump(ACTION)}
    git(write(tmp_path, files), "init")
    result = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def run_action(inputs, event, clone):
    """As a runner does it. Gives the result, and the job's summary."""
    default = ACTION["inputs"]["publish"]["default"]
    assert "github.event_name == 'push'" in default
    values = {name: spec.get("default", "") for name, spec in ACTION["inputs"].items()}
    values |= {"publish": str(event == "push").lower(), **inputs}
    (step,) = ACTION["runs"]["steps"]
    assert "${{" not in step["run"]
    summary = write(temp := clone.with_suffix(".temp"), {"summary.md": ""}) / "summary.md"
    variables = {
        name: values[found[1]] if (found := re.search(r"inputs\.(\S+)", text)) else "main"
        for name, text in step["env"].items()
    }
    variables |= {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "GITHUB_ACTION_PATH": str(ROOT),
        "GITHUB_REF_NAME": "main" if event == "push" else "7/merge",
        "GITHUB_SHA": git(clone, "rev-parse", "HEAD"),
        "GITHUB_STEP_SUMMARY": str(summary),
        "RUNNER_TEMP": str(temp),
    }
    command = ["bash", "-eo", "pipefail", "-c", step["run"]]
    result = subprocess.run(
        command, cwd=clone, env=os.environ | variables, capture_output=True, text=True
    )
    return result, summary.read_text()


def play(text, event, origin, folder, **more_inputs):
    """Run each job in a fresh clone, without the steps that install packages or run the tests."""
    artifacts = folder / "artifacts"
    for name, job in yaml.safe_load(text)["jobs"].items():
        variants = job.get("strategy", {}).get("matrix", {}).get("include", [{}])
        applies = job.get("if", f"'{event}'").endswith(f"'{event}'")
        for number, variant in enumerate(variants if applies else []):
            steps = json.dumps(job["steps"])
            for key, value in variant.items():
                value = "CPU" if key == "device" else value  # the only one that is surely here
                steps = steps.replace(f"${{{{ matrix.{key} }}}}", value)
            clone = folder / f"{name}-{number}"
            for step in json.loads(steps):
                action, inputs = step.get("uses", "").partition("@")[0], step.get("with", {})
                if action == "actions/checkout":
                    git(origin, "clone", "--depth=1", origin.as_uri(), clone)
                elif action == "actions/upload-artifact":
                    artifacts.mkdir(exist_ok=True)
                    shutil.copy(clone / inputs["path"], artifacts)
                elif action == "actions/download-artifact":
                    shutil.copytree(artifacts, clone / inputs["path"])
                elif action == "./":
                    result, _ = run_action(
                        inputs | more_inputs if variant else inputs, event, clone
                    )
                    assert result.returncode == 0, result.stdout + result.stderr


def repository(folder, files):
    work = write(folder / "work", files)
    git(work, "init", "-b", "main")
    git(work, "add", ".")
    git(work, "commit", "-m", "Start")
    git(folder, "clone", "--bare", work, origin := folder / "origin.git")
    return origin


def operators(*devices):
    kernels = [{"device": device} for device in devices]
    inspected = [{"framework": "acme", "devices": ["CPU", "CUDA"]}]
    return manifest(op("Relu", implementations=kernels), inspected=inspected)


FILES = {"docs/index.md": "# Kernels\n", "ops.json": operators("CPU", "CUDA")}


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("own", {"mkdocs.yml": MKDOCS}),
        ("reference", {"zensical.toml": ZENSICAL}),
        ("reference", {"properdocs.yml": MKDOCS + "theme: material\n"}),
    ],
)
def test_a_merge_publishes_and_a_pull_request_does_not(name, config, tmp_path):
    origin = repository(tmp_path, FILES | config)
    play(workflow(name), "pull_request", origin, tmp_path / "pull")
    assert git(origin, "for-each-ref", "--format=%(refname)") == "refs/heads/main"
    play(workflow(name), "push", origin, tmp_path / "merge")
    assert "opatlas-badge" in git(origin, "show", "gh-pages:operators/Relu/index.html")
    assert ".opatlas\n" not in git(origin, "ls-tree", "-r", "--name-only", "gh-pages") + "\n"


def test_what_the_backends_measured_is_published(tmp_path):
    config = example("mkdocs.yml") + "      include: [Relu]\n"
    origin = repository(tmp_path, FILES | {"mkdocs.yml": config})
    play(workflow("backends"), "push", origin, tmp_path / "merge", only="Relu\nAbs\n")
    assert "measured" in git(origin, "show", "gh-pages:operators/ai.onnx/Relu/index.html")
    assert len(git(origin, "for-each-ref", "refs/opatlas").splitlines()) == 3


def test_the_summary_has_the_change_since_the_last_merge(tmp_path):
    odd = "it's $(touch x) *"  # an input stays one word, and is never run
    files = {f"{odd}/{name}": text for name, text in (FILES | {"mkdocs.yml": MKDOCS}).items()}
    origin = repository(tmp_path, files | {f"{odd}/{odd}.json": manifest(op("Abs"))})
    git(tmp_path, "clone", "--depth=1", origin.as_uri(), clone := tmp_path / "clone")
    inputs = {"working-directory": odd, "builder": "none", "fail-on": "breaking"}
    inputs |= {"sources": f"manifest:ops.json\n\nmanifest:{odd}.json", "snapshot": f"{odd}.opatlas"}

    def outcome(event):
        result, summary = run_action(inputs, event, clone)
        return result.returncode, "CUDA" in summary and "Relu" in summary, "no operators" in summary

    assert outcome("push") == (0, False, True)
    assert outcome("pull_request") == (0, False, False)
    write(clone / odd, {"ops.json": operators("CPU")})
    assert outcome("pull_request") == (1, True, False)
    assert outcome("push") == (0, True, False)
    assert outcome("pull_request") == (0, False, False)
    assert not list(tmp_path.rglob("x"))


@pytest.mark.parametrize(
    "inputs", [{"builder": "sphinx"}, {"device": "CPU"}, {"publish": "yes"}, {"only": "Relu"}]
)
def test_a_wrong_input_is_named(inputs, tmp_path):
    repository(tmp_path, FILES)
    result, _ = run_action(inputs, "push", tmp_path / "work")
    assert result.returncode == 2 and f"'{next(iter(inputs))}'" in result.stderr


@pytest.mark.parametrize(
    "config",
    [
        {"mkdocs.yml": "site_dir: out/html\n" + MKDOCS + "    exclude: [Hush*]\n"},
        {
            "zensical.toml": ZENSICAL + 'plugins.opatlas.exclude = ["Hush*"]\nsite_dir = "out"\n',
            "mkdocs.yml": MKDOCS,
        },
    ],
)
def test_nothing_goes_out_but_what_the_site_publishes(config, tmp_path):
    files = {"ops.json": manifest(op("Relu"), op("Hush1")), "site/index.html": "Hush"}
    origin = repository(tmp_path, FILES | config | files)
    git(tmp_path, "clone", origin.as_uri(), clone := tmp_path / "clone")
    result, _ = run_action({}, "push", clone)
    assert result.returncode == 0, result.stderr
    assert "Relu" in git(origin, "ls-tree", "-r", "gh-pages")
    assert "Hush" not in git(origin, "show", "gh-pages")
    blob = ["git", "show", "refs/opatlas/main/site:snapshot.opatlas"]
    pushed = gzip.decompress(subprocess.check_output(blob, cwd=origin))
    assert b"Relu" in pushed and b"Hush" not in pushed
    write(clone, {"ops.json": manifest(op("Relu"), op("Abs"), op("Hush2"))})
    result, summary = run_action({"fail-on": "breaking"}, "pull_request", clone)
    assert result.returncode == 0 and "Abs" in summary and "Hush" not in summary
