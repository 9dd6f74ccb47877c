import json
import os
import shutil
import subprocess
import sys

import jinja2
import pytest
from mkdocs.exceptions import Abort

from opatlas_mkdocs import bodies, shells
from tests.helpers import run, write
from tests.sites import build, contents, make_site, manifest, op

OPERATORS = [
    op(
        f"Op{number:02}" if number != 20 else "A<B",
        f'Case <{number}> & "more".' if number % 3 else "",
        path="contrib/a.cc" if number % 7 == 0 else None,
        domain=("", "nn", "com.acme")[number % 3],
    )
    for number in range(90)
]
ALL_FEATURES = [
    *(f"navigation.{name}" for name in ["tabs", "path", "footer", "indexes", "prune", "instant"]),
    "toc.integrate",
    "content.action.edit",
]
FEEDBACK = {"title": "Useful?", "ratings": [{"icon": "material/heart", "note": "{title} {url}"}]}
SECTION = "from opatlas.pages.blocks import *\nsection = lambda *_: [Paragraph('One')]"
SHOW_MARKDOWN = "def on_post_page(html, page, **_): return html + page.markdown"
HOOKS = {
    "edit.py": "def on_pre_page(page, **_):\n"
    "    if page.url.endswith('5/'): page.edit_url = 'https://a.test/' + page.url",
    "meta.py": "def on_page_markdown(text, page, **_):\n"
    "    page.meta['hide'] = ['toc'] if page.url.endswith('5/') else []",
    "toc.py": "def on_page_content(html, page, **_):\n"
    "    if page.url.endswith('5/'): page.toc.items[0].children[0].children = "
    "[type(page.toc.items[0])(page.url, 'top', 3)]",
}
OVERRIDE = '{% extends "base.html" %}{% block announce %}TEXT{% endblock %}'


@pytest.mark.parametrize(
    "config",
    [
        {"use_directory_urls": False, "site_url": "https://a.test/1.2/"},
        {"theme": {"name": "material", "features": ALL_FEATURES}, "repo_url": "https://a.test/r"},
        {"extra": {"analytics": {"feedback": FEEDBACK}}},
        {"theme": {"name": "material", "custom_dir": "overrides"}},
        {"options": {"path": ""}},
        {"nav": ["index.md", "operators/nn/Op01.md"]},
        {"extra": {"homepage": "operators/nn/Op46/"}},
        {"hooks": list(HOOKS), "theme": {"name": "material", "features": ALL_FEATURES}},
    ],
)
def test_filled_shells_equal_pages_that_the_theme_rendered(tmp_path, monkeypatch, config):
    make_site(tmp_path, OPERATORS, files={"overrides/main.html": OVERRIDE, **HOOKS}, **config)
    renders = []
    render = jinja2.Template.render
    monkeypatch.setattr(jinja2.Template, "render", lambda *a: renders.append(1) or render(*a))
    filled = contents(build(tmp_path))
    with_shells = len(renders)
    monkeypatch.setattr(shells, "use_where_safe", lambda *arguments: None)
    assert contents(build(tmp_path)) == filled
    assert with_shells < len(renders) - with_shells - 15


def test_an_override_that_looks_at_the_page_sees_each_real_one(tmp_path):
    files = {
        "overrides/main.html": OVERRIDE.replace("TEXT", "[{{ {1: ''}[1] ~ page.title | reverse }}]")
    }
    theme = {"name": "material", "custom_dir": "overrides"}
    site = build(make_site(tmp_path, OPERATORS, files=files, theme=theme))
    assert "[64pO]" in (site / "operators/nn/Op46/index.html").read_text()


def configured(folder, operators=OPERATORS[:12], **changes):
    files = {
        "notes/Op01.md": "A note.",
        "overrides/main.html": OVERRIDE,
        "hook.py": SHOW_MARKDOWN,
        "extra.py": SECTION,
    }
    config = {
        "theme": {"name": "material", "custom_dir": "overrides"},
        "hooks": ["hook.py"],
        "options": {"notes": "notes", **changes.pop("options", {})},
        "files": files | changes.pop("files", {}),
    }
    return make_site(folder, operators, **config | changes)


CHANGES = {
    "source": {"operators": [*OPERATORS[:11], op("Op11", "New.", domain="com.acme")]},
    "another operator": {"operators": [*OPERATORS[:12], op("Op01Gradient", domain="nn")]},
    "note's text": {"files": {"notes/Op01.md": "Changed."}},
    "note": {"files": {"notes/Op01.md": "Changed.", "notes/Op02.md": "New."}},
    "option": {"options": {"priority": [{"label": "All"}]}},
    "sections": {"options": {"sections": ["interface", "extra:section"]}},
    "urls": {"use_directory_urls": False},
    "extension": {"markdown_extensions": [{"toc": {"permalink": "#"}}]},
    "override": {"files": {"overrides/main.html": OVERRIDE.replace("TEXT", "NEWS")}},
    "hook": {
        "hooks": ["other.py"],
        "files": {"other.py": "def on_page_content(html, **_): return html + 'Hooked'"},
    },
    "no hook": {"hooks": []},
    "drafts": {"draft_docs": "Op02.md"},
    "plugin": {"plugins": ["search", "offline"]},
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_cached_build_equals_a_cold_one_after_a_change(tmp_path, change):
    before = contents(build(configured(tmp_path)))
    warm = contents(build(configured(tmp_path, **CHANGES[change])))
    shutil.rmtree(tmp_path / ".cache")
    if change == "another operator":  # once in a new process, which remembers nothing either
        run("mkdocs", "build", "--strict", cwd=tmp_path, check=True)
    else:
        build(tmp_path)
    assert warm == contents(tmp_path / "site")
    assert warm != before


def test_a_cached_build_warns_like_a_cold_one(tmp_path):
    configured(tmp_path, files={"notes/Op01.md": "[](op:Gone)", "notes/Lost.md": "x"})
    for _ in ("cold", "warm"):
        with pytest.raises(Abort, match="2 warnings"):
            build(tmp_path)


def test_a_section_that_is_edited_within_the_same_second(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    for word in ("One", "Two"):
        files = {"extra.py": SECTION.replace("One", word)}
        configured(tmp_path, options={"sections": ["extra:section"]}, files=files)
        os.utime(tmp_path / "extra.py", (1e9, 1e9))
        assert f"<p>{word}</p>" in (build(tmp_path) / "operators/Op00/index.html").read_text()


def test_an_unchanged_catalogue_is_not_laid_out_again(tmp_path, monkeypatch):
    cold = contents(build(make_site(tmp_path, OPERATORS[:12])))
    monkeypatch.delattr(bodies, "operator_page")
    assert contents(build(tmp_path)) == cold


def test_a_changed_snapshot_and_a_damaged_cache(tmp_path):
    make_site(tmp_path, options={"sources": ["ops.opatlas"]})
    for doc in ("Before.", "Later.."):
        write(tmp_path, {"ops.json": manifest(op("A", doc))})
        run("opatlas", "collect", "-s", "manifest:ops.json", "-o", "ops.opatlas", cwd=tmp_path)
        site = contents(build(tmp_path))
        assert doc.encode() in site["operators/A/index.html"]
    for entry in (tmp_path / ".cache/plugin/opatlas").iterdir():
        entry.write_bytes(entry.read_bytes().replace(b"Later", b"Wrong"))
    assert contents(build(tmp_path)) == site


def test_two_builds_at_once_share_a_cache(tmp_path):
    make_site(tmp_path, OPERATORS)
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "-d"]
    builds = [subprocess.Popen([*command, name], cwd=tmp_path) for name in "ab"]
    assert [process.wait() for process in builds] == [0, 0]
    assert contents(tmp_path / "a") == contents(tmp_path / "b") == contents(build(tmp_path))


def test_search_has_one_short_entry_per_operator(tmp_path):
    site = build(make_site(tmp_path, [op("ConvTranspose", "Spreads it.\n\nAt great length.")]))
    entries = json.loads((site / "search/search_index.json").read_text())["docs"]
    (entry,) = [entry for entry in entries if "ConvTranspose" in entry["location"]]
    assert entry["title"] == "ConvTranspose"
    assert entry["text"] == "Spreads it. (conv transpose · conv_transpose · Core)"
