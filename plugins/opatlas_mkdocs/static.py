"""Our one stylesheet and one script, however many catalogues a site has."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

STYLESHEET = "assets/opatlas.css"
SCRIPT = "assets/opatlas.js"
_PARTS = {STYLESHEET: ["opatlas.css"], SCRIPT: ["widgets.js", "filter.js", "support.js"]}


def declare(config: MkDocsConfig) -> None:
    if STYLESHEET not in config.extra_css:
        config.extra_css.insert(0, STYLESHEET)  # the user's own come later, and win
        config.extra_javascript.insert(0, SCRIPT)


def add_files(files: Files, config: MkDocsConfig) -> None:
    for uri, parts in _PARTS.items():
        if uri not in files.src_uris:
            content = b"\n".join((Path(__file__).parent / "assets" / n).read_bytes() for n in parts)
            included = InclusionLevel.INCLUDED
            files.append(File.generated(config, uri, content=content, inclusion=included))
