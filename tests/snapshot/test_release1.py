"""The files in `release1/` were written by opatlas 0.1.0, from a catalogue that uses every field.

Never write them again. What is expected is what that release put in its own JSON.
"""

import json
import shutil
from pathlib import Path

import pytest

from opatlas.cli import preferences
from opatlas.formatters.json import JsonFormatter
from tests.helpers import project

FOLDER = Path(__file__).with_name("release1")
WRITTEN = json.loads((FOLDER / "catalog.json").read_text(encoding="utf-8"))


def leaves(value, path=()):
    if not (value and isinstance(value, dict | list)):
        yield path, value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from leaves(item, (*path, key))


def by_name(document):
    return {**document, "operators": {op["name"]: op for op in document["operators"]}}


def test_the_catalogue_gives_every_field_a_value():
    def field(path):
        return tuple(key for key in path if isinstance(key, str))

    used = {field(path)[-1] for path, value in leaves(WRITTEN) if value not in ("", None, [], {})}
    used |= {key for path, _ in leaves(WRITTEN) for key in field(path)[:-1]}
    assert used == {key for path, _ in leaves(WRITTEN) for key in field(path)}


@pytest.mark.parametrize("source", ["forge.opatlas", "manifest:catalog.json"])
def test_it_opens_whole_and_gains_its_evidence(source):
    [(_, exported)] = JsonFormatter().format(project(source, base=FOLDER).reference())
    found = dict(leaves(by_name(json.loads(exported))))
    for path, value in leaves(by_name(WRITTEN)):
        if path[-1] not in ("format", "rank", "page"):
            assert found[path] == value, path
    assert {value for path, value in found.items() if path[-1] == "evidence"} == {"registered"}


def test_preferences_open_whole():
    file = preferences.preferences_file()
    file.parent.mkdir(parents=True)
    shutil.copyfile(FOLDER / "config.toml", file)
    expected = preferences.Preferences(False, False, ("onnx", "manifest:/srv/ops.yaml"))
    assert preferences.stored().preferences == expected
