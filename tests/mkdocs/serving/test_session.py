import time

import pytest

from tests.helpers import git, write
from tests.serving import Server
from tests.sites import contents, make_site, manifest, op

KERNELS = (
    '// {doc}\nTORCH_LIBRARY(acme, m) {{\n  // {doc}\n  m.def("blur(Tensor x) -> Tensor");\n}}\n'
)


@pytest.fixture
def server(tmp_path):
    options = {"sources": ["manifest:ops.json", "cpp:."], "notes": "notes"}
    files = {"notes/A.md": "First note.", "csrc/ops.cpp": KERNELS.format(doc="Blurs.")}
    folder = make_site(
        tmp_path / "project", [op("A")], options=options, files=files, draft_docs="A.md"
    )
    with Server(folder, tmp_path / "serve.log") as server:
        server.wait_for("Serving on")
        yield server


def test_each_edit_rebuilds_once_and_a_broken_source_recovers(tmp_path, server):
    folder = tmp_path / "project"
    write(folder, {"csrc/ops.cpp": KERNELS.format(doc="Softens.")})
    server.wait_for("Softens.", "operators/acme/blur/")
    write(folder, {"csrc/ops.cpp": "/* not closed\n" + KERNELS.format(doc="Lost.")})
    server.wait_for("csrc/ops.cpp", "operators/acme/blur/")
    write(folder, {"docs/index.md": "Other edits still show."})
    server.wait_for("Other edits still show.", "")
    assert "Softens." in server.get("operators/acme/blur/")
    write(folder, {"csrc/ops.cpp": KERNELS.format(doc="Found.")})
    server.wait_for("Found.", "operators/acme/blur/")
    write(folder, {"notes/A.md": "Second note."})
    server.wait_for("Second note.", "operators/A/")
    write(folder, {"ops.json": '{"operators": ['})
    server.wait_for("opatlas: ops.json")
    server.wait_for("opatlas: ops.json", "operators/A/")
    assert "Second note." in server.get("operators/A/")
    write(folder, {"ops.json": manifest(op("A", "Mended."))})
    server.wait_for("Mended.", "operators/A/")
    assert "opatlas-error" not in server.get("operators/A/")
    (folder / "ops.json").unlink()
    server.wait_for("ops.json does not exist")
    write(tmp_path, {"restored.json": manifest(op("A", "Restored."))})
    (tmp_path / "restored.json").replace(folder / "ops.json")
    server.wait_for("Restored.", "operators/A/")
    config = (folder / "mkdocs.yml").read_text()
    write(folder, {"mkdocs.yml": "site_name: ["})
    server.wait_for("error parsing the configuration file", "operators/A/")
    write(folder, {"mkdocs.yml": config.replace("notes:", "ntoes:")})
    server.wait_for("unknown key `ntoes`", "operators/A/")
    write(folder, {"mkdocs.yml": config.replace("cpp:.", "manifest:../later.json")})
    server.wait_for("later.json does not exist")
    write(tmp_path, {"later.json": manifest(op("B", "Arrived."))})
    server.wait_for("Arrived.", "operators/B/")
    write(tmp_path, {"page.md": "Moved in."})
    (tmp_path / "page.md").replace(folder / "docs/index.md")
    server.wait_for("Moved in.", "")
    builds = server.log.read_text().count("Building documentation...")
    time.sleep(1.1)  # two rounds of MkDocs' polling, in which a stray rebuild would start
    assert server.log.read_text().count("Building documentation...") == builds
    assert "Traceback" not in server.log.read_text()
    assert list(contents(folder / "docs")) == ["index.md"]


SOURCE = """
from opatlas import Source
from opatlas.model import Catalog, Operator
import naming

class Mine(Source):
    def collect(self, request):
        return Catalog((Operator(naming.PREFIX + open("name.txt").read()),))
"""


def test_a_failed_first_build_and_a_failure_late_in_a_build(tmp_path):
    files = {"mine.py": SOURCE, "name.txt": "One"}
    options = {"sources": [{"kind": "mine:Mine"}]}
    folder = make_site(tmp_path / "project", options=options, files=files)
    with Server(folder, tmp_path / "serve.log") as server:
        server.wait_for("No module named", "")
        missing = server.get("operators/OpOne/")
        assert "No module named" in missing and "livereload(" in missing
        write(folder, {"naming.py": "PREFIX = 'Op'"})
        server.wait_for("OpOne/", "operators/")
        write(folder, {"naming.py": "PREFIX = 'Xp"})
        server.wait_for("SyntaxError", "operators/OpOne/")
        write(folder, {"naming.py": "PREFIX = 'Xp'"})
        server.wait_for("XpOne/", "operators/")
        write(folder, {"name.txt": "Two"})
        server.wait_for("XpTwo/", "operators/")
        write(folder, {"docs/index.md": "---\ntemplate: <gone>.html\n---\nLater."})
        server.wait_for("&lt;gone&gt;.html", "operators/XpTwo/")
        assert "<h1" in server.get("operators/XpTwo/") and "Home" in server.get("")
        write(folder, {"docs/index.md": "Later."})
        server.wait_for("Later.", "")


def test_a_hook_that_needs_every_page_is_named_once(tmp_path):
    hook = (
        "def on_env(env, files, config): config.extra.setdefault('n', len(files))\n"
        "def on_post_page(html, config, **_): return f'{html}Hooked {config.extra}'"
    )
    folder = make_site(tmp_path / "project", [op("A")], files={"all.py": hook}, hooks=["all.py"])
    with Server(folder, tmp_path / "serve.log") as server:
        server.wait_for("Serving on")
        for doc in ("Second.", "Third."):
            write(folder, {"ops.json": manifest(op("A", doc))})
            server.wait_for(doc, "operators/A/")
        assert "Hooked" in server.get("operators/A/")
    assert (
        server.log.read_text().count("every page, which is slower: the plugin or hook all.py") == 1
    )


def test_a_hook_that_takes_pages_one_by_one_gets_only_those_that_are_asked_for(tmp_path):
    hook = (
        "def on_page_markdown(text, page, **_):\n"
        "    print('Saw', page.url, 'Second' in text, flush=True)\n"
        "    return text.replace('Second', 'Hooked')"
    )
    files = {"each.py": hook}
    folder = make_site(tmp_path / "project", [op("A"), op("B")], files=files, hooks=["each.py"])
    with Server(folder, tmp_path / "serve.log") as server:
        server.wait_for("Serving on")
        write(folder, {"ops.json": manifest(op("A", "Second."), op("B", "Second."))})
        server.wait_for("Hooked.", "operators/A/")
    log = server.log.read_text()
    assert "Saw operators/A/ True" in log and "Saw operators/B/ True" not in log
    assert "slower" not in log


FINDER = """
import logging
def on_page_markdown(text, files, **_):
    if "FIND" not in text:
        return text
    if any(file.name == "A" for file in files):
        return "Found it."
    logging.getLogger("mkdocs.plugins.finder").warning("A is missing")
"""


def test_a_hook_that_misses_a_page_after_an_edit_gets_them_all_again(tmp_path):
    folder = make_site(tmp_path / "project", [op("A")], files={"h.py": FINDER}, hooks=["h.py"])
    with Server(folder, tmp_path / "serve.log") as server:
        server.wait_for("Serving on")
        assert "slower" not in server.log.read_text()
        write(folder, {"docs/index.md": "FIND"})
        server.wait_for("Found it.", "")
        server.wait_for("slower: the plugin or hook h.py")


def library(*schemas):
    lines = "".join(f'  m.def("{schema}(Tensor x) -> Tensor");\n' for schema in schemas)
    return f"TORCH_LIBRARY_FRAGMENT(acme, m) {{\n{lines}}}\n"


def test_a_typo_shows_and_stops_no_other_edit_and_git_and_the_log_are_followed_rightly(tmp_path):
    files = {"csrc/a.cpp": library("blur"), "csrc/b.cpp": library("crop")}
    files |= {"csrc/draft.cpp": library("turn"), ".gitignore": "draft.cpp\n"}
    folder = make_site(tmp_path, options={"sources": ["cpp:csrc"]}, files=files)
    git(folder, "init")
    with Server(folder, folder / "csrc/output") as server:
        server.wait_for("Serving on")
        write(folder, {"csrc/a.cpp": library("blur", "fade(Tensor")})
        server.wait_for("csrc/a.cpp:3", "operators/acme/crop/")
        write(folder, {"csrc/b.cpp": library("trim")})
        server.wait_for("trim/", "operators/")
        assert server.fetch("operators/acme/crop/")[0] == 404
        write(folder, {"csrc/a.cpp": library("blur", "fade")})
        server.wait_for("fade/", "operators/")
        assert "opatlas-error" not in server.get("operators/acme/fade/")
        write(folder, {".gitignore": ""})
        server.wait_for("turn/", "operators/")
        builds = server.log.read_text().count("Building documentation...")
        write(folder, {"beside-the-config": "x"})
        time.sleep(1.1)
        assert server.log.read_text().count("Building documentation...") == builds
