site_name: opatlas
site_description: An operator reference for ML runtimes and kernel libraries

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.tabs, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: {icon: material/weather-night, name: Switch to dark}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: {icon: material/weather-sunny, name: Switch to light}

markdown_extensions:
  - pymdownx.snippets: {base_path: !relative $config_dir, check_paths: true}
  - pymdownx.superfences
  - toc: {permalink: true}

validation: {anchors: warn, omitted_files: warn, unrecognized_links: warn}

plugins:
  - search
  - opatlas:
      title: ONNX operators
      sources: [onnx, !ENV [OPATLAS_DEMO, onnxruntime]] # `make serve` names its snapshot
  - opatlas:
      title: Example library
      path: example
      sources:
        - cpp:examples/tinykernels/csrc
        - python:examples/tinykernels/python

nav:
  - Manual:
      - index.md
      - install.md
      - Tasks:
          - tutorial.md
          - backend.md
          - own-backend.md
          - wrong-results.md
          - support.md
          - explain.md
          - releases.md
      - concepts.md
      - site.md
      - running-code.md
      - Sources:
          - sources/index.md
          - sources/cpp.md
          - sources/python.md
          - sources/declared.md
          - sources/onnx.md
          - sources/onnxruntime-tree.md
          - sources/pytorch.md
          - sources/tensorflow.md
          - sources/paddle.md
          - sources/caffe2.md
          - sources/tablegen.md
          - sources/results.md
          - sources/snapshot.md
          - sources/manifest.md
      - measure.md
      - Your site:
          - configuration.md
          - writing.md
          - diff.md
          - publishing.md
          - zensical.md
      - Reference:
          - cli.md
          - api.md
          - extending.md
          - formats.md
          - prose.md
          - accuracy.md
          - performance.md
          - architecture.md
  - operators/
  - example/
