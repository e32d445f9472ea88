name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-latest
    # .ci/run installs packages by their Debian names, and clang-format's layout differs by version.
    container:
      image: python:3.11-bookworm
      # Some tests leave orphans, which something has to reap.
      options: --init
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - name: Let Git use a checkout that another user owns
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run
