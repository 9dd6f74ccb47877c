"""`opatlas publish`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from opatlas.cli.console import progress
from opatlas.cli.options import config_option, strict_option
from opatlas.cli.uploading import with_destination

if TYPE_CHECKING:
    from opatlas.uploaders.sync import Changes


@click.command("publish")
@click.argument("folder", type=Path, required=False)
@config_option
@with_destination
@strict_option
def command(
    folder: Path | None, config_file: Path | None, strict: bool, **upload: Any
) -> "Changes":
    """Upload a built site to a folder, a git branch or a URL.

    FOLDER is by default the `site_dir` of mkdocs.yml or zensical.toml.
    Only files that changed are written, and only files that opatlas wrote are removed.

    \b
    Example:
      opatlas publish site --to git:gh-pages --push
    """
    from opatlas import api
    from opatlas.cli.projects import command_report
    from opatlas.project.site_config import find_config, read_site

    if not folder:
        if not (file := config_file or find_config(Path.cwd())):
            raise click.UsageError("There is no mkdocs.yml or zensical.toml here. Name a FOLDER.")
        folder = file.parent / read_site(file).site_dir
    with progress(f"Reading {folder}") as update:
        return api.publish(folder, report=command_report(strict), progress=update, **upload)
