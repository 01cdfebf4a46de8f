# Fails when a committed agent no longer follows from this repository's configs, code and lock.
name: zoo check

on: [push, pull_request]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      # Set the repository variable SB3_ZOO to where you install sb3-zoo from: git+https://...@COMMIT.
      - name: Install sb3-zoo VERSION
        env:
          SB3_ZOO: ${{ vars.SB3_ZOO }}
        run: pip install "${SB3_ZOO:?Set the repository variable SB3_ZOO to what pip should install}"
      # It trains in the pinned image. An S3 remote needs its keys here, under `env:`.
      - run: zoo check --budget 300
