# Each target makes the virtual environment that it needs, and remakes it when its inputs change.
PYTHON ?= python3
BIN := .venv/bin
TYPES ?= float32

.PHONY: serve site demo atlas lint test test-frameworks test-backends test-browser test-integration test-corpus golden bench proto

# Without the demo's snapshot, the manual shows the installed ONNX Runtime alone.
WITH_DEMO = env $$(test -f .cache/demo/onnx.opatlas && echo OPATLAS_DEMO=.cache/demo/onnx.opatlas)

serve: demo
	$(WITH_DEMO) $(BIN)/mkdocs serve

site: demo
	$(WITH_DEMO) $(BIN)/mkdocs build --strict

demo: .venv/ready
	$(BIN)/python examples/atlas/build.py releases tract opencv --no-site --into .cache/demo \
	  --types $(TYPES) --release 1.20 --release 1.24 --release 1.28

atlas: .venv/ready
	$(BIN)/python examples/atlas/build.py $(ARGS)

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: .venv/ready
	$(BIN)/pytest -q -n auto --dist loadfile

test-frameworks: .venv-frameworks/ready
	.venv-frameworks/bin/pytest -q -n 2 --dist loadfile -m frameworks

test-backends: .venv-backends/ready
	.venv-backends/bin/python -m pytest -q -n 2 -m backends tests/backends

test-browser: .venv-browser/ready
	.venv-browser/bin/pytest -q -m browser

test-integration: .venv-integration/ready
	.venv-integration/bin/pytest -q -n 2 --dist loadfile -m integration

# The tests fetch their pinned inputs into .cache/corpus: see tests/corpus.py.
test-corpus: .venv-integration/ready
	.venv-integration/bin/pytest -q -n 2 --dist loadfile -rfEs -m corpus

golden: .venv/ready
	$(BIN)/python -m tests.golden.outputs
	$(BIN)/python -m tests.docs.api_page

bench: .venv-benchmarks/ready .venv-frameworks/ready
	.venv-benchmarks/bin/python -m tests.benchmarks --frameworks .venv-frameworks/bin/python $(ARGS)

proto: .venv/ready
	$(BIN)/pip install -q grpcio-tools
	for proto in $$(find src plugins -name '*.proto'); do \
	  $(BIN)/python -m grpc_tools.protoc -I$$(dirname $$proto) \
	    --descriptor_set_out=$${proto%.proto}.desc $$(basename $$proto) || exit 1; \
	done

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e '.[dev]'
	touch $@

# It sees the frameworks' packages, so that they are installed only once.
.venv-backends/ready: .venv-frameworks/ready tests/backends/requirements.txt
	$(PYTHON) -m venv --clear .venv-backends
	echo "import site; site.addsitedir('$$(echo $(CURDIR)/.venv-frameworks/lib/*/site-packages)')" \
	  > "$$(echo .venv-backends/lib/*/site-packages)/frameworks.pth"
	.venv-backends/bin/pip install -q -e . -r tests/backends/requirements.txt
	touch $@

.PRECIOUS: .venv-%/ready
.venv-%/ready: pyproject.toml tests/%/requirements.txt
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/pip install -q -e '.[test]' -r tests/$*/requirements.txt
	touch $@
