# Fails a pull request that makes any result of a protocol more than 10% worse.
# Copy it to .github/workflows/. For a protocol of your own, set PACKAGE to the
# main package that calls bench.Main, and name its workload in SWEEP.
name: Performance gate

on: pull_request

permissions:
  contents: read

env:
  PACKAGE: ./bench/cmd/lossybench
  SWEEP: --workload bully,ring --nodes 7 --transport tcp,quic --delay 5ms --network userspace

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
      - uses: actions/checkout@v4
        with:
          path: head
      - uses: actions/setup-go@v5
        with:
          go-version-file: head/go.mod
          cache-dependency-path: "*/go.sum"

      - name: Build both
        run: |
          go build -C base -o ../bin/base "$PACKAGE"
          go build -C head -o ../bin/head "$PACKAGE"

      # Runners differ from each other and drift by the minute. So both builds run
      # on this one, in short rounds, and take turns to go first.
      - name: Measure in turns
        run: |
          read -ra sweep <<<"$SWEEP"
          order=(base head)
          for round in {1..10}; do
            for side in "${order[@]}"; do
              # Status 1 is a failed trial, which is the gate's to judge.
              "bin/$side" run "${sweep[@]}" --trials 2 --seed "$round" --out "results/$side-$round" \
                --format benchfmt >>"$side.txt" || [ $? -eq 1 ]
            done
            order=("${order[1]}" "${order[0]}")
          done

      # Status 1 is a regression. Status 2 is inconclusive, as on a busy runner or with too few trials.
      - name: Compare
        run: bin/head compare base.txt head.txt --fail-above 10% --format markdown | tee -a "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: results
          path: results
