"""Reading the `.pt2` files of `torch.export`, without PyTorch."""

from pathlib import Path

from opatlas.catalog.support import Model, ModelReader, Support


class TorchModelReader(ModelReader):
    suffixes = (".pt2",)

    def takes(self, path: Path, start: bytes) -> bool:
        return super().takes(path, start) or start.startswith(b"PK\x03\x04")

    def read(self, path: Path, support: Support) -> Model:
        from opatlas_sources.torch.graphs import ExportWalker

        return ExportWalker(path, support).read()
