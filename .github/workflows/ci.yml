name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    container:
      image: python:3.11-bookworm # Ubuntu's Chromium is a snap.
      options: --privileged # Wine gets a mount namespace of its own.
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: bash .ci/run

  desktop:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-14, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - name: Code is confined # Here these tests fail, and do not skip, unless the self-test passes.
        run: uv run pytest -m confined
      - name: A saved example's code runs with nobody to approve it
        run: uv run footnote ask "Chart revenue by region" agent/samples/transactions.csv
      - run: uv run pytest -n auto
