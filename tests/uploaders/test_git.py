import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from opatlas import GitUploader, OpatlasError, Report
from opatlas.uploaders.sync import sync
from tests.helpers import git, run, write
from tests.sites import make_site


@pytest.fixture(autouse=True)
def no_git_settings(monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_TERMINAL_PROMPT", "0")


@pytest.fixture
def origin(tmp_path):
    git(tmp_path, "init", "--bare", "-b", "main", "origin.git")
    return tmp_path / "origin.git"


@pytest.fixture
def work(tmp_path, origin):
    folder = write(tmp_path / "wörk tree", {"code.py": "1"})
    git(folder, "init", "-b", "main")
    git(folder, "remote", "add", "origin", origin)
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Start")
    git(folder, "push", "origin", "main")
    return folder


def upload(work, files, target="pages", push="", **keywords):
    return sync(files, GitUploader(target, push=push, repository=work), "test", **keywords)


def tree(repository, branch="pages"):
    names = git(repository, "ls-tree", "-rz", "--name-only", branch).split("\0")
    return [name for name in names if name and ".opatlas" not in name]


def someone_else_pushes(origin, files):
    other = origin.parent / "other"
    git(origin.parent, "clone", "-b", "pages", origin, other)
    git(write(other, files), "add", ".")
    git(other, "commit", "-m", "Theirs")
    git(other, "push")


def hook(origin, script):
    path = write(origin, {"hooks/pre-receive": f"#!/bin/sh\n{script}\n"}) / "hooks/pre-receive"
    path.chmod(0o755)
    return path


def test_a_commit_leaves_the_working_tree_index_and_remote_alone(work, origin):
    git(write(work, {"staged": "x"}), "add", "staged")
    status = git(write(work, {"code.py": "2", "sub/loose": ""}), "status", "--porcelain", "-b")
    upload(work / "sub", {"index.html": b"a\n", 'é "q"\n.md': b"\x00\xff"})
    assert tree(work) == [".nojekyll", "index.html", 'é "q"\n.md']
    assert git(work, "status", "--porcelain", "-b") == status
    assert git(origin, "branch", "--list", "pages") == ""
    refs = git(work, "for-each-ref", "--format=%(refname:short)").split()
    assert refs == ["main", "pages", "origin/main"]
    git(work, "fsck", "--strict")


def test_no_change_and_a_dry_run_make_no_commit(work):
    upload(work, {"a": b"1", "b": b""})
    assert upload(work, {"a": b"1", "b": b""}).unchanged == ("a", "b")
    assert upload(work, {"c": b"1"}, dry_run=True).removed == ("a", "b")
    assert git(work, "rev-list", "--count", "pages") == "1"


def test_the_committer_is_the_users_where_there_is_one(work):
    git(work, "config", "user.name", "Docs job")
    git(work, "config", "user.email", "docs@example.invalid")
    upload(work, {"a": b"1"})
    assert git(work, "log", "-1", "--format=%an", "pages") == "Docs job"


def test_a_remote_that_is_ahead_keeps_its_files_and_history(work, origin):
    upload(work, {"a": b"1"}, "pages:1.0", push="origin")
    upload(work, {"a": b"1", "old": b"2"}, "pages:2.0", push="origin")
    someone_else_pushes(origin, {"CNAME": "docs.example.com"})
    upload(work, {"a": b"3"}, "pages:2.0", push="origin")
    assert tree(origin) == ["1.0/a", "2.0/a", "CNAME"]
    assert git(origin, "rev-list", "--count", "pages") == "4"
    assert git(work, "rev-parse", "pages") == git(origin, "rev-parse", "pages")


def test_a_shallow_clone_continues_the_branch(work, origin, tmp_path):
    upload(work, {"a": b"1", "b": b"2"}, push="origin")
    git(tmp_path, "clone", "--depth=1", origin.as_uri(), "job")
    assert upload(tmp_path / "job", {"a": b"1"}, push="origin") == ((), ("b",), ("a",))
    assert tree(origin) == ["a"]


def test_an_earlier_commit_is_pushed_even_if_nothing_changed(work, origin):
    upload(work, {"a": b"1"})
    upload(work, {"a": b"1"}, push="origin")
    assert tree(origin) == ["a"]


def test_diverged_branches_are_refused(work, origin):
    upload(work, {"a": b"1"}, push="origin")
    upload(work, {"a": b"2"})
    someone_else_pushes(origin, {"CNAME": "x"})
    with pytest.raises(OpatlasError, match="never forces"):
        upload(work, {"a": b"3"}, push="origin")
    assert tree(origin) == ["CNAME", "a"]


def test_losing_a_race_loses_nothing(work, origin):
    upload(work, {"a": b"1"}, push="origin")

    def race(line):
        if line == "Writing 1 of 1 files":
            someone_else_pushes(origin, {"CNAME": "x"})

    with pytest.raises(OpatlasError, match=r"push of pages to origin failed.*rejected"):
        upload(work, {"b": b"2"}, push="origin", progress=race)
    upload(work, {"b": b"2"}, push="origin")
    assert tree(origin) == ["CNAME", "b"]


def test_a_declined_push_is_completed_by_the_next(work, origin):
    script = hook(origin, "echo protected branch; exit 1")
    with pytest.raises(OpatlasError, match="protected branch"):
        upload(work, {"a": b"1"}, push="origin")
    script.unlink()
    upload(work, {"a": b"1"}, push="origin")
    assert tree(origin) == ["a"]


@pytest.mark.parametrize("verdict", [0, 1])
def test_a_kill_during_the_push_is_completed_by_the_next(work, origin, verdict):
    write(work, {"site/sitemap.xml": "1"})
    script = hook(origin, f"kill -9 $UPLOADER; exit {verdict}")
    arguments = ["publish", "site", "--to", "git:pages", "--push"]
    program = os.path.join(os.path.dirname(sys.executable), "opatlas")
    wrapper = 'export UPLOADER=$$; exec "$@"'
    killed = subprocess.run(
        ["sh", "-c", wrapper, "sh", program, *arguments], cwd=work, capture_output=True
    )
    assert killed.returncode == -9
    script.unlink()
    assert run("opatlas", *arguments, cwd=work).returncode == 0
    assert tree(origin) == ["sitemap.xml"]


def test_a_wrong_credential_is_reported_and_not_shown(work, monkeypatch):
    class Refuse(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            self.end_headers()

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Refuse) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        remote = f"http://me:wrong-token@127.0.0.1:{server.server_port}/docs.git"
        line = f"publish site --to git:pages --push --remote {remote}"
        result = run("opatlas", *line.split(), cwd=write(work, {"site/sitemap.xml": "1"}))
        server.shutdown()
    assert result.returncode == 2
    assert "your credentials" in result.stderr
    assert "wrong-token" not in result.stdout + result.stderr


def test_a_checked_out_branch_is_refused(work, tmp_path):
    git(work, "worktree", "add", "-b", "pages", tmp_path / "second")
    for branch in ("main", "pages"):
        with pytest.raises(OpatlasError, match="checked out"):
            upload(work, {"a": b"1"}, branch)


@pytest.mark.parametrize(
    ("target", "path"), [("pages", "d"), ("pages", "d/f/x"), ("pages:d/f", "x")]
)
def test_a_foreign_tree_or_file_is_not_replaced(work, target, path):
    sync({"d/f": b"theirs"}, GitUploader("pages", repository=work), "other")
    with pytest.raises(OpatlasError, match="in the way"):
        upload(work, {path: b"1"}, target)


def test_a_file_and_a_folder_trade_places(work):
    upload(work, {"a": b"1", "b/c": b"2"})
    upload(work, {"a/x": b"1", "b": b"2"})
    assert tree(work) == ["a/x", "b"]


@pytest.mark.parametrize("target", ["a b", "--force", "HEAD", ":x", "pages:../x", "pages:.git"])
def test_bad_targets(work, target):
    with pytest.raises(OpatlasError, match="names no"):
        upload(work, {"a": b"1"}, target)


def test_a_rename_in_letter_case_where_git_ignores_case(work):
    git(work, "config", "core.ignoreCase", "true")
    upload(work, {"Abs.md": b"1"})
    upload(work, {"abs.md": b"1"})
    assert tree(work) == ["abs.md"]


def test_outside_a_repository(tmp_path):
    with pytest.raises(OpatlasError, match="needs a git repository"):
        upload(tmp_path, {"a": b"1"})


def test_a_remotes_name_is_not_taken_for_part_of_the_branch(work):
    with pytest.raises(OpatlasError, match="git:pages --push --remote origin"):
        upload(work, {"a": b"1"}, "origin/pages", push="origin")


@pytest.mark.parametrize(
    ("earlier", "target", "added"),
    [
        ("llms.txt", "pages:1.0", True),
        ("index.html", "pages:1.0", True),
        ("README.md", "pages", True),
        ("README.md", "pages:1.0", False),  # Jekyll makes the branch's front page of it
        ("_config.yml", "pages", False),
    ],
)
def test_jekyll_is_switched_off_unless_the_branch_needs_it(work, earlier, target, added):
    git(work, "switch", "--orphan", "pages")
    git(write(work, {earlier: "1"}), "add", ".")
    git(work, "commit", "-m", "Theirs")
    git(work, "switch", "main")
    report = Report()
    upload(work, {"index.html": b"1", "__and__/index.html": b"1"}, target, report=report)
    assert (".nojekyll" in tree(work)) == added
    assert ["__and__" in warning for warning in report.warnings] == ([] if added else [True])


@pytest.mark.parametrize("message", [[], ["-m", "Docs"]])
def test_taking_over_from_gh_deploy_removes_its_files_and_no_others(work, origin, message):
    files = {"docs/retired.md": "# Old", "docs/old.svg": "", "docs/CNAME": "docs.example.invalid"}
    make_site(work, [{"name": "A"}], files=files, theme="readthedocs", remote_branch="pages")
    identity = {"GIT_COMMITTER_NAME": "test", "GIT_COMMITTER_EMAIL": "test@example.invalid"}
    assert run("mkdocs", "gh-deploy", *message, cwd=work, env=os.environ | identity).returncode == 0
    someone_else_pushes(origin, {"by-hand.html": "", "0.9/sitemap.xml": "", "0.9/index.html": ""})
    before, site = tree(origin), {"index.html": b"new", "sitemap.xml": b"new"}
    assert {"retired/index.html", "old.svg"} <= set(before)
    with pytest.raises(OpatlasError, match="--overwrite"):
        upload(work, site, push="origin")
    upload(work, site, push="origin", overwrite=True)
    kept = [".nojekyll", "0.9/index.html", "0.9/sitemap.xml", "CNAME", "by-hand.html"]
    assert tree(origin) == [*kept, *site]


def test_of_two_uploads_at_once_to_a_local_branch_one_fails_whole(work):
    def race(line):
        if line == "Writing 1 of 1 files":
            upload(work, {"quick": b"1"})

    with pytest.raises(OpatlasError, match="another upload came first"):
        upload(work, {"slow": b"2"}, progress=race)
    assert tree(work) == ["quick"]
