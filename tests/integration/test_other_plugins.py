"""Strict builds beside other people's plugins, each in a process of its own."""

import json
import os
import re
import sys
from pathlib import Path

import pytest
import yaml

from tests.helpers import git, run, write
from tests.serving import Server
from tests.sites import Html, contents, dead_links, make_site, op

pytestmark = pytest.mark.integration

DOC = 'Reads x[i][j] and {{ 1 + 1 }}.\n\n::: os.path\n\n--8<-- "mkdocs.yml"\n\n{% raw'
OPERATORS = [op("Add", DOC, domain="acme"), op("Mul", domain="acme")]
HOME = "# Home\n\nUse [](op:Add).\n"
I18N = {
    "languages": [
        {"locale": "en", "name": "English", "default": True},
        {"locale": "de", "name": "Deutsch"},
    ]
}


def built(folder, *plugins, files=None, program="mkdocs", ours_first=False, **config):
    files = {"docs/index.md": HOME, **(files or {})}
    extensions = ["pymdownx.snippets", "attr_list"]
    make_site(
        folder,
        OPERATORS,
        plugins=["search", *plugins],
        files=files,
        markdown_extensions=extensions,
        **config,
    )
    if ours_first:
        settings = yaml.safe_load((folder / "mkdocs.yml").read_text())
        settings["plugins"].reverse()
        write(folder, {"mkdocs.yml": yaml.safe_dump(settings)})
    done = run(program, "build", "--strict", cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder / "site"


def assert_whole(site, folder="operators/acme/Add/index.html"):
    text = Html(site / folder).text
    for words in ("x[i][j] and {{ 1 + 1 }}", "::: os.path", '--8<-- "mkdocs.yml"', "{% raw"):
        assert words in text
    assert "site_name" not in text
    assert dead_links(site) == []


def committed(folder):
    git(folder, "init", "-b", "main")
    git(folder, "config", "user.name", "test")
    git(folder, "config", "user.email", "test@example.invalid")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Start")
    return folder


@pytest.mark.parametrize("ours_first", [False, True])
@pytest.mark.parametrize(
    "plugin", ["macros", "autorefs", {"minify": {"minify_html": True}}, "meta", "typeset"], ids=str
)
def test_pages_stay_whole(tmp_path, plugin, ours_first):
    assert_whole(built(tmp_path, plugin, ours_first=ours_first))


def test_a_plugin_that_rewrites_markdown_still_sets_off_nothing(tmp_path):
    hook = {"hook.py": "def on_page_markdown(text, **_): return text.replace('Reads', 'Takes')"}
    site = built(tmp_path, "macros", "autorefs", files=hook, hooks=["hook.py"])
    assert "Takes x[i][j]" in Html(site / "operators/acme/Add/index.html").text
    assert_whole(site)


def test_mkdocstrings_keeps_its_inventory_and_reads_ours(tmp_path):
    files = {"docs/api.md": "::: library.double", "library.py": "def double(x):\n    'Doubles.'"}
    handler = {"handlers": {"python": {"paths": ["."], "options": {"show_root_heading": True}}}}
    site = built(tmp_path / "ours", {"mkdocstrings": handler}, files=files)
    assert_whole(site)
    assert "Doubles." in Html(site / "api/index.html").text
    from mkdocstrings import Inventory

    with (
        (site / "objects.inv").open("rb") as theirs,
        (site / "operators/objects.inv").open("rb") as ours,
    ):
        assert "library.double" in Inventory.parse_sphinx(theirs)
        assert Inventory.parse_sphinx(ours, domain_filter=["py"])["acme.Add"].uri == "acme/Add/"


def test_edits_beside_mkdocstrings_and_macros_are_quick_and_references_resolve(tmp_path):
    files = {"docs/api.md": "::: library.double", "library.py": "def double(x):\n    'Doubles.'"}
    files["notes/acme/Add.md"] = "Adds."
    handler = {"handlers": {"python": {"paths": ["."], "options": {"show_root_heading": True}}}}
    plugins = ["search", "macros", {"mkdocstrings": handler}]
    folder = tmp_path / "project"
    make_site(folder, OPERATORS, options={"notes": "notes"}, files=files, plugins=plugins)
    with Server(folder, tmp_path / "serve.log") as server:
        server.wait_for("Serving on")
        write(folder, {"notes/acme/Add.md": "See [that][library.double]."})
        server.wait_for('href="../../../api/#library.double"', "operators/acme/Add/")
        write(folder, {"docs/index.md": "It is {{ 40 + 2 }}"})
        server.wait_for("It is 42", "")
        assert "slower" not in server.log.read_text()
        served = server.get("api/")
    run("mkdocs", "build", cwd=folder, check=True)
    pages = served, (folder / "site/api/index.html").read_text()
    after_edits, cold = (page.split("<article")[1].split("</article>")[0] for page in pages)
    assert "Doubles." in cold and after_edits == cold


def test_sphinx_links_in(tmp_path):
    inventory = built(tmp_path / "ours") / "operators/objects.inv"
    mapping = {"ops": ("https://a.test/operators/", str(inventory))}
    conf = f"extensions = ['sphinx.ext.intersphinx']\nintersphinx_mapping = {mapping!r}"
    theirs = write(tmp_path / "theirs", {"conf.py": conf, "index.rst": "See :py:obj:`acme.Add`."})
    run("sphinx-build", "-nW", ".", "html", cwd=theirs, check=True)
    assert "https://a.test/operators/acme/Add/" in Html(theirs / "html/index.html").links


@pytest.mark.parametrize("ours_first", [False, True])
@pytest.mark.parametrize(
    ("plugin", "files", "expected"),
    [
        ("awesome-nav", {}, ["Home", "Z", "Overview", "Core"]),
        (
            "awesome-nav",
            {"docs/.nav.yml": "nav: [index.md, operators, z.md]"},
            ["Home", "Overview", "Core", "Z"],
        ),
        (
            "awesome-nav",
            {"docs/.nav.yml": "nav: [operators/index.md, '*.md']"},
            ["Overview", "Core", "Home", "Z"],
        ),
        (
            "literate-nav",
            {"docs/SUMMARY.md": "- [Home](index.md)\n- [Ops](operators/index.md)\n- [Z](z.md)"},
            ["Home", "Overview", "Core", "Z"],
        ),
        (
            "literate-nav",
            {"docs/SUMMARY.md": "- [Z](z.md)\n- [Home](index.md)"},
            ["Z", "Home", "Overview", "Core"],
        ),
    ],
)
def test_nav_plugins_can_place_our_section(tmp_path, plugin, files, expected, ours_first):
    site = built(tmp_path, plugin, files={"docs/z.md": "# Z", **files}, ours_first=ours_first)
    page = Html(site / "index.html")
    assert [title for title in page.nav if title in expected] == expected
    assert ("Ops" in page.source) == ("Ops" in str(files))
    assert "Mul" in Html(site / "operators/acme/Add/index.html").nav
    assert_whole(site)


def test_section_index(tmp_path):
    site = built(tmp_path, "section-index")
    assert 'data-widget="filter"' in Html(site / "operators/index.html").source
    assert {"Operators", "Mul"} <= set(Html(site / "operators/acme/Add/index.html").nav)
    assert_whole(site)


@pytest.mark.parametrize("structure", ["suffix", "folder"])
def test_two_languages(tmp_path, structure):
    german = "docs/{}.de.md" if structure == "suffix" else "docs/de/{}.md"
    english = "docs/{}.md" if structure == "suffix" else "docs/en/{}.md"
    files = {
        english.format("index"): HOME,
        german.format("index"): "# Start\n\nNimm [](op:Add).",
        english.format("operators/index"): "Welcome.",
        german.format("operators/index"): "Willkommen.",
    }
    make_site(
        tmp_path,
        OPERATORS,
        plugins=["search", {"i18n": {**I18N, "docs_structure": structure}}],
        files=files,
        site_url="https://a.test/",
    )
    if structure == "folder":
        (tmp_path / "docs/index.md").unlink()
    done = run("mkdocs", "build", "--strict", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    site = tmp_path / "site"
    for prefix, greeting in (("", "Welcome."), ("de/", "Willkommen.")):
        assert_whole(site, f"{prefix}operators/acme/Add/index.html")
        assert "operators/acme/Add/" in Html(site / prefix / "index.html").links
        assert greeting in Html(site / prefix / "operators/index.html").text
        assert "Mul" in Html(site / prefix / "operators/index.html").text
        assert (
            f"<loc>https://a.test/{prefix}operators/acme/Add/" in (site / "sitemap.xml").read_text()
        )
    assert "/de/operators/acme/Add/" in Html(site / "operators/acme/Add/index.html").source


def test_revision_dates(tmp_path):
    committed(make_site(tmp_path, OPERATORS, files={"docs/index.md": HOME}))
    site = built(tmp_path, "git-revision-date-localized")
    assert "git-revision-date-localized" in Html(site / "index.html").source
    assert_whole(site)


def test_tags(tmp_path):
    files = {
        "docs/tags.md": "# Tags\n\n<!-- material/tags -->",
        "docs/a.md": "---\ntags: [fast]\n---\n# A",
    }
    site = built(tmp_path, "tags", files=files)
    assert "fast" in Html(site / "tags/index.html").text
    assert_whole(site)


def test_a_blogs_excerpt_links_to_operators(tmp_path):
    post = "---\ndate: 2024-01-02\n---\n# News\n\nUse [](op:Add).\n\n!opatlas table name=Mul\n"
    site = built(
        tmp_path, "blog", files={"docs/blog/index.md": "# Blog", "docs/blog/posts/a.md": post}
    )
    links = Html(site / "blog/index.html").links
    assert {"../operators/acme/Add/", "../operators/acme/Mul/"} <= set(links)
    assert_whole(site)


@pytest.mark.parametrize(
    "plugins",
    [
        ["mkdocstrings", "blog", "meta", "tags", "awesome-nav", "minify", "mike"],
        ["literate-nav", "section-index", "git-revision-date-localized"],
    ],
    ids=str,
)
def test_shortcuts_beside_known_plugins_change_no_byte(tmp_path, plugins):
    """A hook that we do not know switches them all off."""
    operators = [op(f"Op{number:02}", DOC, domain="acme") for number in range(30)]
    files = {
        "hook.py": "def on_page_context(context, **_): pass",
        "docs/blog/index.md": "# Blog",
        "docs/.meta.yml": "hide: [toc]",
    }
    committed(make_site(tmp_path, operators, files=files))
    sites = []
    for hooks in ([], ["hook.py"]):
        make_site(tmp_path, operators, plugins=["search", *plugins], hooks=hooks)
        done = run("mkdocs", "build", "--strict", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        pages = contents(tmp_path / "site").items()  # a generated page's revision date is "now"
        sites.append({name: re.sub(rb'title="[^"]* UTC">[^<]*', b"", page) for name, page in pages})
    assert sites[0] == sites[1]


def test_gh_deploy(tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    folder = committed(make_site(tmp_path / "project", OPERATORS))
    git(folder, "remote", "add", "origin", tmp_path / "remote.git")
    run("mkdocs", "gh-deploy", "--strict", cwd=folder, check=True)
    git(tmp_path, "clone", "--branch", "gh-pages", "remote.git", "published")
    assert_whole(tmp_path / "published")


def test_offline(tmp_path):
    site = built(tmp_path, {"offline": {}}, theme={"name": "material", "font": False})
    assert_whole(site, "operators/acme/Add.html")
    assert "operators/acme/Add.html" in (site / "search/search_index.js").read_text()


def test_instant_navigation_finds_our_pages_in_the_sitemap(tmp_path):
    theme = {"name": "material", "font": False, "features": ["navigation.instant"]}
    site = built(tmp_path, theme=theme, site_url="https://a.test/")
    assert_whole(site)
    assert "https://a.test/operators/acme/Add/" in (site / "sitemap.xml").read_text()


def test_mike_publishes_a_version_under_its_prefix(tmp_path):
    extra = {"version": {"provider": "mike"}}
    committed(make_site(tmp_path, OPERATORS, site_url="https://a.test/", extra=extra, strict=True))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = run("mike", "deploy", "1.2", cwd=tmp_path, env={**os.environ, "PATH": path})
    assert done.returncode == 0, done.stderr
    git(tmp_path, "worktree", "add", "published", "gh-pages")
    assert_whole(tmp_path / "published", "1.2/operators/acme/Add/index.html")
    page = Html(tmp_path / "published/1.2/operators/acme/Add/index.html")
    assert "https://a.test/1.2/operators/acme/Add/" in page.links


def test_properdocs_builds_the_same_pages(tmp_path):
    ours = built(tmp_path / "a")
    theirs = built(tmp_path / "b", program="properdocs")
    assert_whole(theirs)
    assert contents(theirs).keys() == contents(ours).keys()
    indexes = [
        json.loads((site / "search/search_index.json").read_text()) for site in (ours, theirs)
    ]
    assert indexes[0] == indexes[1]


def test_building_from_another_folder(tmp_path):
    here = contents(built(tmp_path / "my döcs"))
    (tmp_path / "elsewhere").mkdir()
    arguments = ["build", "--strict", "-f", "../my döcs/mkdocs.yml"]
    run(
        "mkdocs",
        *arguments,
        cwd=tmp_path / "elsewhere",
        check=True,
        env={**os.environ, "LC_ALL": "C"},
    )
    assert contents(tmp_path / "my döcs/site") == here
    assert contents(tmp_path / "elsewhere") == {}
