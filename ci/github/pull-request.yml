# Fails a pull request that makes a pass plugin wrong where its base is right.
# Copy it to .github/workflows/, and set the repository variable MISCOMP_GIT to miscomp's git URL.
name: Check the pass

on: pull_request

permissions:
  contents: read

env:
  LLVM: "19"
  PASSES: my-pass

jobs:
  miscomp:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          path: new
      - uses: actions/checkout@v4
        with:
          path: base
          ref: ${{ github.event.pull_request.base.sha }}
      - name: Install LLVM and miscomp
        env:
          URL: ${{ vars.MISCOMP_GIT }}
        run: |
          sudo apt-get update && sudo apt-get install -y "llvm-$LLVM-dev"
          cargo install --locked --git "$URL" miscomp
      - name: Build the plugin, with and without the change
        run: for tree in new base; do make -C "$tree" LLVM_CONFIG="llvm-config-$LLVM" pass.so; done
      - name: Check the regression cases
        if: hashFiles('new/corpus/**/*.ll') != ''
        run: miscomp corpus check --llvm "$LLVM" --plugin new/pass.so new/corpus
      - name: Fuzz against the base
        run: |
          miscomp fuzz --llvm "$LLVM" --plugin new/pass.so --passes "$PASSES" --time 120 \
            --baseline "$LLVM" --baseline-plugin base/pass.so --format markdown >> "$GITHUB_STEP_SUMMARY"
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: findings
          path: findings
