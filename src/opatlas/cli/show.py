"""`opatlas show`"""

import sys
from typing import TYPE_CHECKING

import click

from opatlas.cli.console import page, terminal_size, uses_color
from opatlas.cli.options import release_option, with_project

if TYPE_CHECKING:
    from opatlas.project import Project


@click.command("show")
@click.argument("name")
@release_option
@with_project
def command(project: "Project", name: str, release: str) -> None:
    """Print an operator's page.

    NAME is spelled as in a program or an error, in any letter case.

    \b
    Example:
      opatlas show -s onnx ai.onnx:Conv
    """
    from opatlas.formatters.terminal import TerminalWriter
    from opatlas.pages.operator.page import operator_page

    reference = project.reference().at(release)
    writer = TerminalWriter(reference, min(terminal_size().columns, 120), uses_color(sys.stdout))
    page(
        writer.blocks(operator_page(reference.by_key[reference.choose(name).key], reference).blocks)
    )
