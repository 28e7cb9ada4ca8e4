name: Proposals

# `pull_request` gives a fork's run no secrets. The checker is the base branch's, so no proposed code runs.
on:
  pull_request:
    paths: ["benchmark/**"]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: trusted
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          path: proposed
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: make -C trusted check-proposals ROOT=../proposed BASE=HEAD^1
