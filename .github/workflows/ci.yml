name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container:
      image: python:3.11 # Debian, because Ubuntu's Chromium is only a snap
      options: --init # reaps the processes that tests orphan
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # git refuses a folder that belongs to the runner's user.
      - run: chown "$(id -u)" .
      - run: .ci/run

  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install -e '.[dev]'
      - run: mkdocs build --strict
      - uses: actions/upload-artifact@v4
        with:
          name: site
          path: site
          include-hidden-files: true

  publish:
    if: github.event_name == 'push'
    needs: [test, build]
    runs-on: ubuntu-latest
    concurrency: publish
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v4
        with:
          name: site
          path: site
      - run: pip install .
      - run: opatlas publish site --to git:gh-pages --push
