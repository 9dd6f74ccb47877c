"""Which release of PyTorch a build is, and where its source can be read."""

import re

from opatlas.collect import Repository, Request

REPOSITORY = "https://github.com/pytorch/pytorch"


def release_of(version: str) -> str:
    """`2.9.1` of `2.9.1+cpu` or `2.9.1a0`: builds of one release must not outdate each other."""
    return match[0] if (match := re.match(r"\d+\.\d+\.\d+", version)) else ""


def upstream(request: Request, version: str, commit: str) -> Repository:
    """Without a revision there are no links, since their lines would be wrong."""
    # A repackaged release, such as conda-forge's, records a commit of the packager's repository.
    if "+" not in version and re.fullmatch(r"[\d.]+(post\d+)?", version):
        revision = f"v{release_of(version)}"
    else:
        revision = commit if re.fullmatch("[0-9a-f]{40}", commit) else ""
    repository = request.repository(REPOSITORY, revision)
    return repository if repository.revision else Repository()
