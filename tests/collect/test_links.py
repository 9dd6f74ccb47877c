import pytest

from opatlas.collect.links import Checkout, Repository, web_url
from tests.helpers import git, write


@pytest.mark.parametrize(
    ("remote", "expected"),
    [
        ("https://user:s3cret@example.com/acme/kernels.git", "https://example.com/acme/kernels"),
        ("https://x:p@ss/word@example.com/acme/kernels/", "https://example.com/acme/kernels"),
        ("https://example.com/acme/kernels?token=s3cret", "https://example.com/acme/kernels"),
        ("git@example.com:acme/kernels.git", "https://example.com/acme/kernels"),
        ("ssh://git@example.com:2222/acme/kernels.git", "https://example.com/acme/kernels"),
        ("/srv/git/kernels.git", ""),
        ("file:///srv/git/kernels.git", ""),
        ("javascript:alert(1)", ""),
    ],
)
def test_a_remote_becomes_a_web_address_without_credentials(remote, expected):
    assert web_url(remote) == expected


def test_a_path_stays_text_in_a_link():
    location = Repository("https://example.com/a/b", "v1").location("my ops/#1.cc", 3)
    assert location.url == "https://example.com/a/b/blob/v1/my%20ops/%231.cc#L3"


@pytest.fixture
def checkout(tmp_path):
    write(tmp_path, {"csrc/a.cc": "a", "csrc/b.cc": "b", ".gitignore": "env/\n", "env/c.cc": "c"})
    git(tmp_path, "init")
    git(tmp_path, "remote", "add", "origin", "git@example.com:acme/kernels.git")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "-m", "Start")
    return tmp_path


def test_the_revision_is_recorded_only_for_committed_files(checkout):
    write(checkout, {"csrc/b.cc": "changed", "csrc/new/é.cc": "new"})
    tree = Checkout(checkout / "csrc")
    assert tree.path(checkout / "csrc/a.cc") == "csrc/a.cc"
    assert tree.repository(["csrc/a.cc"]).revision == git(checkout, "rev-parse", "HEAD")
    assert tree.repository(["csrc/a.cc", "csrc/b.cc"]).revision == ""
    assert tree.repository(["csrc/new/é.cc"]).revision == ""


def test_an_ignored_folder_is_not_linked_to_the_repository_around_it(checkout):
    assert Checkout(checkout).path(checkout / "env/c.cc") is None
    assert Checkout(checkout / "env").repository().location("c.cc").url is None
