from opatlas_sources.tensorflow.convert import op_operator
from opatlas_sources.tensorflow.messages import parse_text, standard_text
from opatlas_sources.tensorflow.wrappers import api_def

OP = """
name: "Pick"
input_arg { name: "x" type_attr: "T" }
input_arg { name: "dim" type_attr: "T" }
output_arg { name: "y" type_attr: "T" }
attr { name: "T" type: "type" }
attr { name: "mode" type: "string" default_value { s: "a." } }
attr { name: "exact" type: "bool" default_value { b: false } }
"""
DOC = """Picks.

  Args:
    of the prose's own.

  Args:
    x: A `Tensor`. Must be one of the following types: `half`, `int8`. A `Tensor` of rows.
    axis: A `Tensor`. Must have the same type as `x`.
      One of:
        x: the first

      or none.
    mode: An optional `string` from: `"a.", "b"`. Defaults to `"a."`. A mode. Defaults to `fast`.
    exact: An optional `bool`. Defaults to `True`.
    name: A name for the operation (optional).

  Returns:
    A `Tensor`. Has the same type as `x`.
  """


def schema(doc):
    op = parse_text(standard_text(OP)[0], "OpDef")
    parameters = {"x": None, "axis": None, "mode": "a.", "exact": True, "name": None}
    return op_operator(op, api_def(op, doc, parameters)).schemas[0]


def test_generated_sentences_go_and_the_authors_stay():
    found = schema(DOC)
    assert found.doc == "Picks.\n\nArgs:\n  of the prose's own."
    assert [member.description for member in (*found.inputs, *found.attributes)] == [
        "A `Tensor` of rows.",
        "One of:\n  x: the first\n\nor none.",
        "",
        "A mode. Defaults to `fast`.",
        "",
    ]
    assert found.signature == 'Pick(x, axis, mode="a.", exact=True)'


def test_the_generators_placeholder_is_no_doc():
    assert schema("TODO: add doc." + DOC[DOC.rindex("\n\n  Args") :]).doc == ""
