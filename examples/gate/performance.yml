# Copy this to .github/workflows/, and change the three settings under `env`. Set the repository
# variable FRINGEBENCH_URL to the git URL of fringebench.
name: Performance

on: pull_request

permissions:
  contents: read

env:
  BUILD_COMMAND: >-
    g++ -std=c++20 -O3 -g1 -gdwarf-4 -frecord-gcc-switches -fopenmp -shared -fPIC
    -I"$FRINGEBENCH_INCLUDE" mine.cpp -o mine.so
  ARTIFACT: mine.so
  SWEEP: performance.toml

jobs:
  gate:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 45
    steps:
      - name: Install fringebench
        env:
          SOURCE: ${{ vars.FRINGEBENCH_URL }}
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends ca-certificates git python3-dev python3-venv
          git clone --quiet "$SOURCE" /opt/fringebench-source
          /opt/fringebench-source/tools/install-packages build
          python3 -m venv /opt/fringebench
          /opt/fringebench/bin/pip install --quiet /opt/fringebench-source
          echo /opt/fringebench/bin >>"$GITHUB_PATH"
          git config --global --add safe.directory '*'

      - uses: actions/checkout@v4
        with:
          fetch-depth: 0

      - name: Compare with the base
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: >-
          fringebench gate "$BASE" HEAD --build "$BUILD_COMMAND" --artifact "$ARTIFACT"
          --sweep "$SWEEP" --out performance

      - name: Show the verdicts
        if: ${{ !cancelled() }}
        run: cat performance/compare.md >>"$GITHUB_STEP_SUMMARY"

      - name: Keep the records
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: performance
          path: performance
