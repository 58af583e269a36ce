version: "2"
linters:
  default: standard
  enable: [depguard, errorlint, misspell, nolintlint, revive, unconvert, unparam, usetesting]
  exclusions:
    presets: [std-error-handling]
  settings:
    # Each layer names what it may import of this module, from the bottom up; docs/architecture.md draws them.
    # A name that ends in $ is one package, and any other is a whole folder.
    depguard:
      rules:
        base:
          files: ["${base-path}/internal/base/**", "!$test"]
          list-mode: lax
          deny: &ours [{pkg: github.com/lossybench/lossybench/, desc: a package imports only the layers below it}]
          allow:
            - github.com/lossybench/lossybench/internal/base
        reports:
          files: ["${base-path}/reports/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
            - github.com/lossybench/lossybench/reports
        transport:
          files: ["${base-path}/transport/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
        meter:
          files: ["${base-path}/internal/meter/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
            - github.com/lossybench/lossybench/reports$
        link:
          files: ["${base-path}/internal/network/link/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
        stack:
          files: ["${base-path}/internal/network/stack/**", "${base-path}/internal/network/transporttest/**", "${base-path}/internal/network/certfiles/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
            - github.com/lossybench/lossybench/reports$
            - github.com/lossybench/lossybench/transport
            - github.com/lossybench/lossybench/internal/network/link
            - github.com/lossybench/lossybench/internal/network/stack/internal
        namespace:
          files: ["${base-path}/internal/network/namespace/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
            - github.com/lossybench/lossybench/transport
            - github.com/lossybench/lossybench/internal/network/stack
            - github.com/lossybench/lossybench/internal/network/namespace
        fabric:
          files: ["${base-path}/internal/network/fabric/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
            - github.com/lossybench/lossybench/reports$
            - github.com/lossybench/lossybench/internal/network/link
            - github.com/lossybench/lossybench/internal/network/stack
        node:
          files: ["${base-path}/node/*.go", "${base-path}/node/internal/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
            - github.com/lossybench/lossybench/reports$
            - github.com/lossybench/lossybench/internal/meter
            - github.com/lossybench/lossybench/node/internal
        eventloop:
          files: ["${base-path}/internal/engine/eventloop/**", "${base-path}/internal/engine/stall/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
            - github.com/lossybench/lossybench/reports$
            - github.com/lossybench/lossybench/transport
            - github.com/lossybench/lossybench/internal/network
            - github.com/lossybench/lossybench/node$
        fault:
          files: ["${base-path}/internal/engine/fault/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
            - github.com/lossybench/lossybench/reports$
            - github.com/lossybench/lossybench/internal/network/link
            - github.com/lossybench/lossybench/node$
        program:
          files: ["${base-path}/internal/engine/{program,programcheck,role}/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
            - github.com/lossybench/lossybench/reports$
            - github.com/lossybench/lossybench/node$
            - github.com/lossybench/lossybench/internal/meter
            - github.com/lossybench/lossybench/internal/engine/program
            - github.com/lossybench/lossybench/internal/engine/role
        trial:
          files: ["${base-path}/internal/engine/trial/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
            - github.com/lossybench/lossybench/reports$
            - github.com/lossybench/lossybench/internal/network/link
            - github.com/lossybench/lossybench/node$
            - github.com/lossybench/lossybench/internal/engine/eventloop
            - github.com/lossybench/lossybench/internal/engine/fault
            - github.com/lossybench/lossybench/internal/engine/program
            - github.com/lossybench/lossybench/internal/engine/role
            - github.com/lossybench/lossybench/internal/engine/trial
            - github.com/lossybench/lossybench/internal/meter
        sim:
          files: ["${base-path}/internal/engine/sim/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
            - github.com/lossybench/lossybench/reports$
            - github.com/lossybench/lossybench/internal/network/link
            - github.com/lossybench/lossybench/node$
            - github.com/lossybench/lossybench/internal/engine
        workloads:
          files: ["${base-path}/node/*/**", "!${base-path}/node/internal/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
            - github.com/lossybench/lossybench/reports$
            - github.com/lossybench/lossybench/transport
            - github.com/lossybench/lossybench/internal/network/link
            - github.com/lossybench/lossybench/internal/engine
            - github.com/lossybench/lossybench/internal/meter
            - github.com/lossybench/lossybench/node
        control:
          files: ["${base-path}/orchestrator/internal/control/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal
            - github.com/lossybench/lossybench/reports$
            - github.com/lossybench/lossybench/transport
            - github.com/lossybench/lossybench/node$
        launch:
          files: ["${base-path}/orchestrator/internal/{launch,lines,programnode,supervisor}/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal
            - github.com/lossybench/lossybench/reports$
            - github.com/lossybench/lossybench/transport
            - github.com/lossybench/lossybench/node$
            - github.com/lossybench/lossybench/orchestrator/internal
        orchestrator:
          files: ["${base-path}/orchestrator/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal
            - github.com/lossybench/lossybench/reports$
            - github.com/lossybench/lossybench/transport
            - github.com/lossybench/lossybench/node$
            - github.com/lossybench/lossybench/orchestrator/internal
        unplaced:
          files:
            - $all
            - "!$test"
            - "!${base-path}/bench/**"
            - "!${base-path}/monitoring/**"
            - "!${base-path}/scripts/**"
            - "!${base-path}/node/**"
            - "!${base-path}/internal/base/**"
            - "!${base-path}/reports/**"
            - "!${base-path}/transport/**"
            - "!${base-path}/internal/network/link/**"
            - "!${base-path}/internal/network/stack/**"
            - "!${base-path}/internal/network/transporttest/**"
            - "!${base-path}/internal/network/certfiles/**"
            - "!${base-path}/internal/network/namespace/**"
            - "!${base-path}/internal/network/fabric/**"
            - "!${base-path}/internal/engine/eventloop/**"
            - "!${base-path}/internal/engine/stall/**"
            - "!${base-path}/internal/engine/role/**"
            - "!${base-path}/internal/engine/fault/**"
            - "!${base-path}/internal/meter/**"
            - "!${base-path}/internal/engine/program/**"
            - "!${base-path}/internal/engine/programcheck/**"
            - "!${base-path}/internal/engine/trial/**"
            - "!${base-path}/internal/engine/sim/**"
            - "!${base-path}/orchestrator/internal/control/**"
            - "!${base-path}/orchestrator/internal/{launch,lines,programnode,supervisor}/**"
            - "!${base-path}/orchestrator/*.go"
          deny: [{pkg: github.com/lossybench/lossybench/, desc: give this package a layer in .golangci.yml}]
        protocols:
          # host.go only names the types of sockets, for code that is no state machine.
          files: ["${base-path}/node/**", "!${base-path}/node/host.go", "!${base-path}/node/ftps/internal/disk/**", "!$test"]
          deny:
            - {pkg: net$, desc: a protocol is a pure state machine}
            - {pkg: os$, desc: a protocol is a pure state machine}
formatters:
  enable: [gofmt, goimports]
run:
  allow-parallel-runners: true
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
