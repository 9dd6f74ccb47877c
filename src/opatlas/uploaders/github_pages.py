"""What a branch needs when GitHub Pages serves it, or `mkdocs gh-deploy` wrote it."""

import re
from collections.abc import Collection, Iterator

from opatlas.plumbing.errors import Report
from opatlas.uploaders.record import is_safe

_DEPLOYED = re.compile(r"Deployed \w+ with \w+ version: ")
_BUILT = ("sitemap.xml", "sitemap.xml.gz", "search/search_index.json")
_FOR_THE_HOST = re.compile(r"\.|(CNAME|_headers|_redirects|(README|LICEN[CS]E)(\.md|\.txt)?)$")


def deployed(log: str, folder: str, tree: Collection[str]) -> Iterator[str]:
    """The files in `folder` whose last change came with a built site, and not by hand.

    `log` has each commit, newest first, as \\x01, its subject and its paths, with \\0 between them.
    """
    signs = {folder + name for name in _BUILT}
    # A folder with a sitemap of its own, such as an older version, is another site.
    others = {p.removesuffix("sitemap.xml") for p in tree if p.endswith("/sitemap.xml")}
    inside = tuple(other for other in others if len(other) > len(folder))
    seen: set[str] = set()
    for commit in log.split("\x01"):
        subject, *paths = (part.lstrip("\n") for part in commit.split("\0"))
        if _DEPLOYED.match(subject) or not signs.isdisjoint(paths):
            ours = (p for p in paths if p not in seen and p.startswith(folder))
            names = (path.removeprefix(folder) for path in ours if not path.startswith(inside))
            yield from (name for name in names if is_safe(name) and not _FOR_THE_HOST.match(name))
        seen.update(paths)


def needs_nojekyll(paths: Collection[str], tree: Collection[str], report: Report) -> bool:
    """Without `.nojekyll`, GitHub runs Jekyll, which drops names that start with an underscore."""
    pages = [path for path in paths if path.endswith(".html")]
    if not pages or ".nojekyll" in tree or ".nojekyll" in paths:
        return False
    has_front = "index.html" in paths or "index.html" in tree
    # Jekyll also makes a front page of Markdown.
    used = ["_config.yml", *([] if has_front else ["index.md", "README.md"])]
    if not (sign := next((name for name in used if name in tree), None)):
        return True
    if dropped := next((path for path in paths if "/_" in f"/{path}"), None):
        report.warn(
            f"The branch has {sign}, so it may need Jekyll, which makes GitHub Pages leave out "
            f"{dropped}. Add an empty file .nojekyll to the branch, or list the name under "
            "`include` in _config.yml."
        )
    return False
