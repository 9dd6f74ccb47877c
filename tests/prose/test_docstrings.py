import pytest

from opatlas.prose import Prose, summary
from opatlas.prose.docstrings import DocEntry, parse_docstring
from opatlas.prose.repeated_sections import added_types
from tests.prose.comparison import Seen
from tests.prose.writing import to_html, to_text

GOOGLE = """Scale a tensor.

    Args:
        x (Tensor): the values,
            of any shape.
        low, high (tuple(int, int), optional): bounds (see: clamp)

    Keyword args:
        **options: passed on

    Returns:
        Tensor: the result
    """
NUMPY = """Scale a tensor.

    Parameters
    ----------
    x : Tensor
        the values,
        of any shape.
    low, high : tuple(int, int), optional
        bounds (see: clamp)
    **options
        passed on

    Returns
    -------
    Tensor
        the result
    """
SPHINX = """Scale a tensor.

    :param Tensor x: the values,
        of any shape.
    :param low: bounds (see: clamp)
    :type low: tuple(int, int), optional
    :param high: bounds (see: clamp)
    :type high: tuple(int, int), optional
    :param **options: passed on
    :returns: the result
    :rtype: Tensor
    """
styles = pytest.mark.parametrize("doc", [GOOGLE, NUMPY, SPHINX], ids=["google", "numpy", "sphinx"])


def link(name):
    return f"{name}.md" if name in ("add", "norm", "linalg_norm") else None


def html(text):
    return to_html(Prose(text, "rst", "https://example.com/lib/blob/v1/ops.py"), link)


@styles
def test_each_style_gives_the_same_facts(doc):
    parsed = parse_docstring(doc)
    assert list(parsed.arguments.values()) == [
        DocEntry("x", "the values,\nof any shape.", "Tensor"),
        DocEntry("low", "bounds (see: clamp)", "tuple(int, int), optional"),
        DocEntry("high", "bounds (see: clamp)", "tuple(int, int), optional"),
        DocEntry("options", "passed on"),
    ]
    assert parsed.returns == (DocEntry("", "the result", "Tensor"),)


def test_named_results():
    parsed = parse_docstring("Sort.\n\nReturns:\n  values (Tensor): sorted\n  order: from where")
    assert parsed.returns == (
        DocEntry("values", "sorted", "Tensor"),
        DocEntry("order", "from where"),
    )


def without(doc, *shown):
    return to_text(Prose(doc, "rst", omit=shown))


@styles
def test_entries_shown_elsewhere_are_left_out(doc):
    assert "- x (Tensor): the values, of any shape." in without(doc)
    parsed = parse_docstring(doc)
    *arguments, options = parsed.arguments.values()
    text = without(doc, *arguments)
    assert "values" not in text and "bounds" not in text
    assert "passed on" in text and "the result" in text
    assert without(doc, *arguments, options, *parsed.returns) == "Scale a tensor."


def test_what_an_entry_adds_to_the_tables_is_handed_to_them():
    doc = "Pick.\n\nArgs:\n  x (LongTensor): where\n  n (int): how many\n  y (Tensor): from what"
    shown = DocEntry("x", "where", "Tensor"), DocEntry("n", "how many", "SymInt")
    shown += (DocEntry("y", "other words", "Tensor"),)
    assert without(doc, *shown) == "Pick.\n\nArgs\n\n- y (Tensor): from what"
    assert added_types(doc, shown) == {("x", "where"): "LongTensor"}


def test_results_are_matched_whether_or_not_they_have_names():
    doc = "Cut.\n\nReturns:\n  left (Tensor): before\n  right (Tensor): after"
    shown = DocEntry("", "before", "Tensor"), DocEntry("right", "after", "Tensor")
    assert without(doc, *shown) == "Cut."
    assert added_types(doc, shown) == {("", "before"): "``left``: Tensor"}
    assert without("Cut.\n\nReturns:\n  the rest", DocEntry("out", "the rest")) == "Cut."


@pytest.mark.parametrize("second", ["first", "second"])
def test_the_entry_of_another_overload_stays(second):
    doc = "Max.\n\nArgs:\n  x: first\n\n.. function:: max(x, dim)\n  :noindex:\n\nArgs:\n  x: "
    text = without(doc + second, DocEntry("x", "first"))
    assert text == f"Max.\n\n    max(x, dim)\n\nArgs\n\n- x: {second}"


def test_sections_in_markdown_become_lists():
    doc = (
        "And.\n\nArgs:\n    x: A `Tensor`,\n      or not.\n    y (bool): The other.\n\n"
        "Returns:\n  The same as both of them.\n\nRaises:\n  Error:\n    - If a.\n    - If b.\n\n"
        "```\nArgs:\n  z: code\n```"
    )
    assert to_text(Prose(doc)) == (
        "And.\n\nArgs\n\n- x: A Tensor, or not.\n- y (bool): The other.\n\n"
        "Returns\n\nThe same as both of them.\n\nRaises\n\n- Error:\n\n  - If a.\n  - If b.\n\n"
        "    Args:\n      z: code"
    )


def test_sphinx_blocks_in_markdown():
    doc = "Do.\n\n.. code-block:: c\n    :name: one\n\n    int x;\n\n.. note:: Slow\n    on ints."
    assert to_text(Prose(doc)) == "Do.\n\n    int x;\n\nNote\n\nSlow on ints."


def test_a_sentence_that_wraps_before_a_long_name_is_not_broken():
    doc = f"Undoes the\nQuantize operator.\n{'It has long lines. ' * 4}"
    assert "<br>" not in to_html(Prose(doc), link)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("``a*b`` `c` :attr:`d`", "<code>a*b</code> <code>c</code> <code>d</code>"),
        ("**a** *b* a*b*c *args, (*, n)", "<strong>a</strong> <em>b</em> a*b*c *args, (*, n)"),
        (":ref:`type promotion <promotion>` <T>", "type promotion &lt;T&gt;"),
        (":func:`lib.add`", '<a href="add.md"><code>lib.add</code></a>'),
        (":meth:`~Tensor.add`", '<a href="add.md"><code>add</code></a>'),
        (":func:`lib.linalg.norm`", '<a href="linalg_norm.md"><code>lib.linalg.norm</code></a>'),
        (":func:`other.add`", "<code>other.add</code>"),
        (":math:`n`\\ th", "<math><mi>n</mi></math>th"),
        ("`a b <https://example.org>`__", '<a href="https://example.org">a b</a>'),
        ("[a](https://example.org)", '<a href="https://example.org">a</a>'),
        (
            "SVD_ add_\n\n.. _svd:\n   https://example.org",
            '<a href="https://example.org">SVD</a> add_',
        ),
        ("`x <javascript:alert(1)>`_", "x"),
        (".. versionadded:: 2.1\n   For ints.", "<em>Added in version 2.1.</em> For ints."),
    ],
)
def test_inline(text, expected):
    assert html(text) == f"<p>{expected}</p>"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A.\n\n.. warning:: Slow\n   on ints.", "A.\n\nWarning:\n  Slow on ints."),
        ("A.\n\nNote:\n    Slow.", "A.\n\nNote:\n  Slow."),
        (
            "A.\n\nLike so::\n\n    a *b*\n      c\n\nB.",
            "A.\n\nLike so:\n\n    a *b*\n      c\n\nB.",
        ),
        ("A.\n\nExample::\n\n    >>> f()\n    1", "A.\n\nExample\n\n    >>> f()\n    1"),
        ("A.\n\n.. code-block:: c\n   :linenos:\n\n   int x;", "A.\n\n    int x;"),
        ("A.\n\n```python\nx = 1\n```", "A.\n\n    x = 1"),
        ("Modes:\n- a\n  b\n\n  1. c\n- d", "Modes:\n\n- a b\n\n  1. c\n- d"),
        ("Title\n=====\n\n.. a comment\n\nText", "Title\n\nText"),
        ("=== ===\na   b\n=== ===\n1   x\n    y\n=== ===", "a  b\n1  x y"),
        ("+---+---+\n| a | b |\n+===+===+\n| 1 | - |\n+---+---+", "a  b\n1  -"),
        ("A.\n\n.. list-table::\n\n  * - a\n    - b\n  * - 1\n    - 2", "A.\n\na  b\n1  2"),
        ("A.\n\n.. include:: secrets.txt", "A.\n\n    secrets.txt"),
    ],
)
def test_blocks(text, expected):
    assert to_text(Prose(text, "rst")) == expected


def test_a_leading_signature_is_code_and_not_the_summary():
    doc = "\nadd(a, b, *,\n    out=None) -> Tensor\n\nAdds :attr:`a` to *b*. More."
    assert summary(Prose(doc, "rst")) == "Adds a to b."
    assert Seen(html(doc)).tags["pre"] == 1
