"""The consumers of ONNX that are built in, and their errors. See `calls/backends.py` too."""

import re
from collections.abc import Iterator

from opatlas.catalog.support import Complaint, ErrorReader, ErrorText, backend_complaint
from opatlas.collect import BuiltInBackend
from opatlas.model import replace

BACKENDS = {
    "opencv": BuiltInBackend("OpenCV", ("cv2",), "opencv", "opencv-python-headless"),
    "openvino": BuiltInBackend("OpenVINO", ("openvino",)),
    "tract": BuiltInBackend("tract", ("tract",)),
}
# Each wording's one group lists operators.
_WORDINGS = {
    r"Unsupported operations: (?P<last>[A-Z]\w*)": "opencv",
    r"Can't create layer '\S{1,500}?' of type '([\w.]+?)' in function": "opencv",
    r"No conversion rule found for operations: ((?:[\w.]{1,200}-\d{1,9},? ){1,200})": "openvino",
    r"does not support the following ONNX operations: (?P<last>[\w.,\s]{1,2000})": "openvino",
    r"Unimplemented\((\w+)\)": "tract",
}
_LISTED = re.compile(r"(?:([a-z][\w.]*)\.)?([A-Z]\w*)(?:-(\d{1,9}))?")


class OnnxConsumerErrors(ErrorReader):
    domains = ("ai.onnx", "ai.onnx.ml")

    def read(self, text: ErrorText) -> Iterator[Complaint]:
        for wording, backend in _WORDINGS.items():
            for found in text.find(wording):
                for domain, name, opset in _LISTED.findall(found.parts[0]):
                    said = backend_complaint(found, name, domain, "onnx", backend, BACKENDS)
                    yield replace(said, version=int(opset) if opset else None)
