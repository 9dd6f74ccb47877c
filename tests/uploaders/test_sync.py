import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opatlas import OpatlasError, Report, Uploader
from opatlas.uploaders import record
from opatlas.uploaders.redact import redact
from opatlas.uploaders.sync import sync

RECORD = ".opatlas-written-test"


class Killed(BaseException):
    pass


class Store(Uploader):
    """Files in a dict. It dies after `budget` changes, and may ignore letter case."""

    def __init__(self, files=(), spell=str):
        super().__init__("store")
        self.files, self.spell = dict(files), spell
        self.budget, self.changes = float("inf"), 0

    def read(self, path):
        return self.files.get(self.spell(path))

    def write(self, path, content):
        self._spend()
        self.files[self.spell(path)] = content

    def delete(self, path):
        self._spend()
        del self.files[self.spell(path)]

    def _spend(self):
        if self.budget < 1:
            raise Killed
        self.budget -= 1
        self.changes += 1

    @property
    def content(self):
        return {path: data for path, data in self.files.items() if not path.startswith(".opatlas")}


def uploaded(files, **keywords):
    store = Store(**keywords)
    sync(files, store, "test")
    store.changes = 0
    return store


def test_only_changes_are_written_and_only_our_files_removed():
    store = uploaded({"a": b"1", "b": b"2", "c": b"3"})
    store.files["CNAME"] = b"mine"
    assert sync({"a": b"1", "b": b"new"}, store, "test") == (("b",), ("c",), ("a",))
    assert store.content == {"a": b"1", "b": b"new", "CNAME": b"mine"}


def test_nothing_is_written_without_a_change_or_in_a_dry_run():
    store = uploaded({"a": b"1"})
    sync({"a": b"1"}, store, "test")
    assert sync({"b": b"2"}, store, "test", dry_run=True) == (("b",), ("a",), ())
    assert store.changes == 0


def test_a_deleted_file_comes_back():
    store = uploaded({"a": b"1"})
    del store.files["a"]
    assert sync({"a": b"1"}, store, "test").written == ("a",)


@pytest.mark.parametrize("path", ["edited", "foreign"])
def test_other_peoples_work_is_not_overwritten(path):
    store = uploaded({"edited": b"1"})
    store.files[path] = b"mine"
    files = {"another": b"", "edited": b"1", path: b"2"}
    with pytest.raises(OpatlasError, match=f"Refusing.*{path}"):
        sync(files, store, "test")
    assert store.changes == 0
    sync(files, store, "test", overwrite=True)
    assert store.content == files


def test_a_stale_file_with_edits_is_kept_with_one_warning():
    store, report = uploaded({"a": b"1", "b": b"2"}), Report()
    store.files["b"] = b"mine"
    for _ in range(2):
        sync({"a": b"1"}, store, "test", report=report)
    assert store.files["b"] == b"mine"
    assert len(report.warnings) == 1


def test_an_equal_file_that_was_there_first_is_never_removed():
    store = Store({"CNAME": b"x"})
    sync({"CNAME": b"x", "a": b"1"}, store, "test")
    sync({"a": b"1"}, store, "test")
    assert "CNAME" in store.files


def test_a_checkout_with_other_line_ends_is_not_an_edit():
    store = uploaded({"a": b"1\n", "b": b"2\n"})
    store.files = {path: data.replace(b"\n", b"\r\n") for path, data in store.files.items()}
    sync({"a": b"3\n"}, store, "test")
    assert store.content == {"a": b"3\n"}


def test_two_owners_share_a_destination():
    store = uploaded({"a": b"1"})
    sync({"b": b"2"}, store, "other")
    sync({"c": b"3"}, store, "test")
    assert store.content == {"b": b"2", "c": b"3"}
    with pytest.raises(OpatlasError, match="Refusing"):
        sync({"c": b"4"}, store, "other")


@pytest.mark.parametrize("content", [b"1", b"2"])
def test_a_rename_in_letter_case_where_case_is_ignored(content):
    store = uploaded({"x/Abs.md": b"1"}, spell=str.lower)
    sync({"x/abs.md": content}, store, "test")
    assert store.content == {"x/abs.md": content}


OUTSIDE = ["../x", "/x", "a/../../x", "C:x", "..\\x", ".git/config", "a/.GIT./x", "", "a//b", "a/"]


@pytest.mark.parametrize("path", OUTSIDE)
def test_no_path_leaves_the_destination(path):
    with pytest.raises(OpatlasError, match="Cannot upload a file named"):
        sync({path: b""}, Store(), "test")
    forged = json.dumps({"format": 1, "files": {path: [record.digest(b"x")]}})
    store = Store({RECORD: forged.encode(), path: b"x"})
    with pytest.raises(OpatlasError, match="is damaged"):
        sync({"a": b"1"}, store, "test")
    sync({"a": b"1"}, store, "test", overwrite=True)
    assert store.files[path] == b"x"


SETS = st.dictionaries(st.sampled_from(["a", "b", "c/d", "e"]), st.sampled_from([b"1", b"2", b"3"]))


@settings(max_examples=200)
@given(st.lists(st.tuples(SETS, st.integers(0, 7)), max_size=4), SETS)
def test_the_next_upload_completes_any_interrupted_ones(attempts, last):
    store = Store({"CNAME": b"mine"})
    for files, store.budget in attempts:
        try:
            sync(files, store, "test")
        except Killed:
            continue
    store.budget, report = float("inf"), Report()
    sync(last, store, "test", report=report)
    assert store.content == last | {"CNAME": b"mine"}
    assert not report.warnings


def test_a_librarys_error_shows_no_credential(monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "from-the-environment")

    class Failing(Store):
        def read(self, path):
            raise ValueError(f"bad port 'hunter2' in {self.target}, signed from-the-environment")

    store = Failing()
    store.target = "ftp://me:hunter2/p@ss@host/docs?sig=signature"
    with pytest.raises(OpatlasError) as caught:
        sync({"a": b""}, store, "test")
    assert "ftp://***@host/docs?***" in str(caught.value)
    for secret in ("hunter2", "p@ss", "signature", "from-the-environment"):
        assert secret not in str(caught.value)
    assert caught.value.__context__ is None


def test_plain_addresses_are_not_redacted():
    assert redact("See https://example.com/a and b@c.") == "See https://example.com/a and b@c."
