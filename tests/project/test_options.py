import pytest

from opatlas.plumbing.errors import OpatlasError
from tests.helpers import project
from tests.sites import manifest


@pytest.mark.parametrize(
    ("sources", "options", "message"),
    [
        (["onxx"], {}, "no source named `onxx`. Did you mean onnx"),
        (["onnx"], {"exclued": []}, "unknown key `exclued`. Did you mean exclude"),
        (["onnx"], {"priority": [{"label": "A", "path": []}]}, r"`path` at `priority\[0\]`.*paths"),
        (["onnx"], {"priority": [{"label": "A"}, {"label": "A"}]}, "two tiers labelled A"),
        (["onnx"], {"path": "../outside"}, "not a visible folder inside the site"),
        ([], {}, "`sources` is empty"),
        ([{"kind": "onnx", "pyhton": "x"}], {}, "no option `pyhton`. Did you mean python"),
        ([{"kind": "onnx", "revision": 1.10}], {}, "`revision`. Put the value in quotes"),
        ([{"target": "csrc"}], {}, "`kind` is missing"),
        (["onnx:model.onnx"], {}, "takes no target"),
        (["manifest"], {}, "needs a target"),
        (["ops.yml"], {}, "needs a kind"),
        ([{"cpp": "csrc"}], {}, "write `cpp:csrc`, with no space"),
        (["npu.CSV"], {}, "as in `results:npu.CSV`"),
        (["lib/ops"], {}, "as in `cpp:lib/ops` or `python:lib/ops`"),
        (["absent.opatlas"], {}, "absent.opatlas does not exist"),
        (["manifest:empty.json"], {}, "no operators"),
        (["manifest:long.json"], {}, "long.json.*200,000 characters"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(tmp_path, sources, options, message):
    (tmp_path / "empty.json").write_text(manifest())
    (tmp_path / "long.json").write_text(manifest({"name": "A", "doc": "x" * 200_001}))
    with pytest.raises(OpatlasError, match=message):
        project(*sources, base=tmp_path, **options).collect()
