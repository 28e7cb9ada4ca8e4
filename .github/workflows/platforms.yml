name: Platforms

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  macos:
    runs-on: macos-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: make release VERSION=v1
      - run: make test

  ubuntu:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install bubblewrap, and apply the cure that `arb doctor` gives
        run: |
          sudo apt-get update -q && sudo apt-get install -qy bubblewrap python3-venv apparmor-profiles
          sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
          sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict
      - run: make test
      - run: .venv/bin/arb doctor
      - run: .venv/bin/python -m pytest tests/sandbox tests/test_canaries.py --fail-on-skip

  container:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        engine: [podman, docker]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Allow user namespaces, which AppArmor restricts inside containers too
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: container/try
        env:
          ARB_ENGINE: ${{ matrix.engine }}
