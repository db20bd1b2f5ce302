# Fuzzes one pass on several machines each night, and merges what they find.
# Copy it to .github/workflows/, and set the repository variable MISCOMP_GIT to miscomp's git URL.
name: Fuzz

on:
  schedule:
    - cron: "0 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  LLVM: rustc
  PASSES: sroa
  TARGET: x86_64
  # Cases for the bugs that you have accepted.
  KNOWN: corpus

jobs:
  install:
    runs-on: ubuntu-latest
    steps:
      - run: cargo install --locked --git "$URL" --root . miscomp
        env:
          URL: ${{ vars.MISCOMP_GIT }}
      - uses: actions/upload-artifact@v4
        with:
          name: miscomp
          path: bin/miscomp

  fuzz:
    needs: install
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: miscomp
          path: ${{ runner.temp }}
      - name: Run one shard
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: |
          chmod +x "$RUNNER_TEMP/miscomp"
          mkdir -p "$KNOWN"
          "$RUNNER_TEMP/miscomp" fuzz --llvm "$LLVM" --passes "$PASSES" --target "$TARGET" \
            --time 1800 --seed "$GITHUB_RUN_NUMBER" --shard "$SHARD" --known "$KNOWN" --out findings
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: findings
          if-no-files-found: ignore
          overwrite: true

  merge:
    needs: [install, fuzz]
    if: ${{ !cancelled() && needs.install.result == 'success' }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: miscomp
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - name: Keep one case for each bug
        run: |
          chmod +x miscomp
          mkdir -p shards
          ./miscomp corpus merge shards --out findings
      - uses: actions/upload-artifact@v4
        with:
          name: findings
          path: findings
          if-no-files-found: ignore
          overwrite: true
