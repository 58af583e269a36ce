version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, misspell, nolintlint, revive, unconvert, unparam, usetesting]
  exclusions:
    presets: [std-error-handling]
  settings:
    depguard:
      rules:
        transport:
          files: ["**/transport/**", "!$test"]
          deny:
            - {pkg: github.com/lossybench/lossybench/node, desc: imports run bench → orchestrator → node → transport}
            - {pkg: github.com/lossybench/lossybench/orchestrator, desc: imports run bench → orchestrator → node → transport}
            - {pkg: github.com/lossybench/lossybench/bench, desc: imports run bench → orchestrator → node → transport}
        node:
          files: ["**/node/**", "!$test"]
          deny:
            - {pkg: github.com/lossybench/lossybench/orchestrator, desc: imports run bench → orchestrator → node → transport}
            - {pkg: github.com/lossybench/lossybench/bench, desc: imports run bench → orchestrator → node → transport}
            - {pkg: net$, desc: a protocol is a pure state machine}
            - {pkg: os$, desc: a protocol is a pure state machine}
        orchestrator:
          files: ["**/orchestrator/**", "!$test"]
          deny:
            - {pkg: github.com/lossybench/lossybench/bench, desc: imports run bench → orchestrator → node → transport}
        reports:
          files: ["**/reports/**"]
          deny:
            - {pkg: github.com/lossybench/lossybench/bench, desc: reports derive from records alone}
            - {pkg: github.com/lossybench/lossybench/orchestrator, desc: reports derive from records alone}
            - {pkg: github.com/lossybench/lossybench/node, desc: reports derive from records alone}
            - {pkg: github.com/lossybench/lossybench/transport, desc: reports derive from records alone}
        records:
          files: ["**/reports/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, golang.org/x/sys/unix]
formatters:
  enable: [gofmt, goimports]
run:
  allow-parallel-runners: true
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
