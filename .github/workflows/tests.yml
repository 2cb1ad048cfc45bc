name: tests
on: [push, pull_request]

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11", "3.13"]
        include:
          - {os: ubuntu-latest, python: "3.11", oldest: "numba==0.61.0"}
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri xvfb xdotool
      - run: python -m pip install -e ".[test]" pyinstaller ${{ matrix.oldest }}
      - run: python -m pytest
      - name: A packaged program runs
        shell: bash
        run: python -m PyInstaller examples/character.py && dist/character/character
