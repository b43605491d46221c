# This workflow has been linted with actionlint, and has not been run.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    container: python:3.11-bookworm  # .ci/run installs Debian's packages, as root
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      # With CI set, a test that lacks the public corpora fails. A clone has none, so here those tests skip.
      - run: env -u CI .ci/run

  compose:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: .ci/check-compose
