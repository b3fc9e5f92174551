# Tests Kiln on the systems that .ci/run only emulates. This workflow has not been run yet.
name: platforms

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, macos-15-intel, windows-2025, ubuntu-24.04-arm]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod

      - name: Install lavapipe
        if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y mesa-vulkan-drivers

      - name: Test each device
        run: go run ./cmd/kiln devices -test

      # With CI set, a test fails if its outside judge is missing. These machines have few of them.
      - name: Run the tests
        if: ${{ !cancelled() }}
        run: CI='' go test -timeout 60m ./...

      - name: Run the tests on Metal
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        run: CI='' KILN_DEVICE=metal go test -timeout 60m ./internal/test/conformance ./internal/test/kerneltest ./algo ./examples/...

      - name: Have Metal compile an example to machine code
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        continue-on-error: true # a virtual machine's GPU is reported not to write archives
        run: go run ./cmd/kiln build -target metal -native -o native ./examples/mandelbrot && ls -l native
