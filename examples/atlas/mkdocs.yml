# `make atlas` takes the snapshots with build.py, and builds this site into site/.
site_name: Operator atlas
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.tabs]

plugins:
  - search
  - opatlas:
      title: ONNX
      path: onnx
      enabled: !ENV [ATLAS_HAS_ONNX, true]
      sources: [!ENV [ATLAS_ONNX, .cache/onnx.opatlas]]
  - opatlas:
      title: PyTorch
      path: torch
      enabled: !ENV [ATLAS_HAS_TORCH, true]
      sources: [!ENV [ATLAS_TORCH, .cache/torch.opatlas]]
