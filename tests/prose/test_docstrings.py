import pytest

from opatlas.prose import Prose, summary, to_html, to_text
from opatlas.prose.docstrings import Argument, parse_docstring
from tests.prose.comparison import Seen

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
        Argument("x", "the values,\nof any shape.", "Tensor"),
        Argument("low", "bounds (see: clamp)", "tuple(int, int), optional"),
        Argument("high", "bounds (see: clamp)", "tuple(int, int), optional"),
        Argument("options", "passed on"),
    ]
    assert parsed.returns == (Argument("", "the result", "Tensor"),)


def test_named_results():
    parsed = parse_docstring("Sort.\n\nReturns:\n  values (Tensor): sorted\n  order: from where")
    assert parsed.returns == (
        Argument("values", "sorted", "Tensor"),
        Argument("order", "from where"),
    )


@styles
def test_entries_shown_elsewhere_are_left_out(doc):
    assert "- x (Tensor): the values, of any shape." in to_text(Prose(doc, "rst"))
    text = to_text(Prose(doc, "rst", omit=("x", "low", "high")))
    assert "values" not in text and "bounds" not in text and "passed on" in text
    everything = ("x", "low", "high", "options", "return")
    assert to_text(Prose(doc, "rst", omit=everything)) == "Scale a tensor."


def test_the_entry_of_another_overload_stays():
    doc = (
        "Max.\n\nArgs:\n  x: first\n\n.. function:: max(x, dim)\n  :noindex:\n\nArgs:\n  x: second"
    )
    text = to_text(Prose(doc, "rst", omit=("x",)))
    assert text == "Max.\n\n    max(x, dim)\n\nArgs\n\n- x: second"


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
        ("=== ===\na   b\n=== ===\n1   x\n    y\n=== ===", "a | b\n1 | x y"),
        ("+---+---+\n| a | b |\n+===+===+\n| 1 | - |\n+---+---+", "a | b\n1 | -"),
        ("A.\n\n.. list-table::\n\n  * - a\n    - b\n  * - 1\n    - 2", "A.\n\na | b\n1 | 2"),
        ("A.\n\n.. include:: secrets.txt", "A.\n\n    secrets.txt"),
    ],
)
def test_blocks(text, expected):
    assert to_text(Prose(text, "rst")) == expected


def test_a_leading_signature_is_code_and_not_the_summary():
    doc = "\nadd(a, b, *,\n    out=None) -> Tensor\n\nAdds :attr:`a` to *b*. More."
    assert summary(Prose(doc, "rst")) == "Adds a to b."
    assert Seen(html(doc)).tags["pre"] == 1
