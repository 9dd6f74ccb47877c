"""`opatlas publish`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from opatlas.cli.console import progress
from opatlas.cli.options import strict_option
from opatlas.cli.uploading import with_destination

if TYPE_CHECKING:
    from opatlas.uploaders.sync import Changes


@click.command("publish")
@click.argument("folder", type=Path)
@with_destination
@strict_option
def command(folder: Path, strict: bool, **upload: Any) -> "Changes":
    """Upload a built site to a folder, a git branch or a URL.

    Only files that changed are written, and only files that opatlas wrote are removed.

    \b
    Example:
      opatlas publish site --to git:gh-pages --push
    """
    from opatlas import api
    from opatlas.cli.projects import command_report

    with progress(f"Reading {folder}") as update:
        return api.publish(folder, report=command_report(strict), progress=update, **upload)
