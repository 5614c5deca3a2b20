name: Checks

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: constraints.txt
      - run: sudo apt-get update && sudo apt-get install -y --no-install-recommends texlive-latex-recommended poppler-utils
      - run: make lint
      - run: .ci/resolve
      - run: make run
      - run: make check-boards
      - run: make test
      - run: git status --short && test -z "$(git status --porcelain)"
      # This step downloads the datasets, to rebuild every record's fingerprints.
      - run: .venv/bin/mdabench leaderboard verify
      - run: make boards
      - uses: actions/upload-pages-artifact@v5
        with:
          path: leaderboards

  install:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: pip install .
      - run: mdabench run --model mgcnss --model nimcgcn --model kronrls --dataset demo --set epochs=20 --jobs 2

  publish:
    if: github.event_name == 'push'
    needs: check
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      contents: read
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
