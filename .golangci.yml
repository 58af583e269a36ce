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
        records:
          files: ["${base-path}/internal/reports/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
            - github.com/lossybench/lossybench/internal/network/link
        reports:
          files: ["${base-path}/internal/reports/*/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
            - github.com/lossybench/lossybench/internal/network/link
            - github.com/lossybench/lossybench/internal/reports
            - github.com/lossybench/lossybench/internal/transport$
        transport:
          files: ["${base-path}/internal/transport/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
            - github.com/lossybench/lossybench/internal/reports$
            - github.com/lossybench/lossybench/internal/node$
            - github.com/lossybench/lossybench/internal/transport
        meter:
          files: ["${base-path}/internal/meter/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
            - github.com/lossybench/lossybench/internal/reports$
        link:
          files: ["${base-path}/internal/network/link/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
        graphfile:
          files: ["${base-path}/internal/network/graphfile/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
            - github.com/lossybench/lossybench/internal/network/link
        stack:
          files: ["${base-path}/internal/network/stack/**", "${base-path}/internal/network/namespace/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
            - github.com/lossybench/lossybench/internal/reports$
            - github.com/lossybench/lossybench/internal/transport
            - github.com/lossybench/lossybench/internal/network/link
            - github.com/lossybench/lossybench/internal/network/stack
            - github.com/lossybench/lossybench/internal/network/namespace
        fabric:
          files: ["${base-path}/internal/network/fabric/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
            - github.com/lossybench/lossybench/internal/reports$
            - github.com/lossybench/lossybench/internal/network/link
            - github.com/lossybench/lossybench/internal/network/stack
        virtualkernel:
          files: ["${base-path}/internal/virtualkernel/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
            - github.com/lossybench/lossybench/internal/network/stack
        contract:
          files: ["${base-path}/internal/node/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
            - github.com/lossybench/lossybench/internal/reports$
            - github.com/lossybench/lossybench/internal/meter
        load:
          files: ["${base-path}/internal/load/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
            - github.com/lossybench/lossybench/internal/reports$
            - github.com/lossybench/lossybench/internal/meter
            - github.com/lossybench/lossybench/internal/node
            - github.com/lossybench/lossybench/internal/load
        engine:
          files: ["${base-path}/internal/engine/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
            - github.com/lossybench/lossybench/internal/reports$
            - github.com/lossybench/lossybench/internal/transport
            - github.com/lossybench/lossybench/internal/meter
            - github.com/lossybench/lossybench/internal/network/link
            - github.com/lossybench/lossybench/internal/node
            - github.com/lossybench/lossybench/internal/load
            - github.com/lossybench/lossybench/internal/engine
        users:
          files: ["${base-path}/node/*.go", "${base-path}/reports/**", "${base-path}/transport/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/node
            - github.com/lossybench/lossybench/internal/reports
            - github.com/lossybench/lossybench/internal/transport
            - github.com/lossybench/lossybench/reports$
        workloads:
          files: ["${base-path}/node/*/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/base
            - github.com/lossybench/lossybench/internal/reports$
            - github.com/lossybench/lossybench/internal/transport
            - github.com/lossybench/lossybench/internal/meter
            - github.com/lossybench/lossybench/internal/network/link
            - github.com/lossybench/lossybench/internal/node
            - github.com/lossybench/lossybench/internal/load
            - github.com/lossybench/lossybench/internal/engine
            - github.com/lossybench/lossybench/internal/network/graphfile
            - github.com/lossybench/lossybench/node/
        orchestrator:
          files: ["${base-path}/orchestrator/**", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/lossybench/lossybench/internal/
            - github.com/lossybench/lossybench/orchestrator/internal
        unplaced:
          files:
            - "${base-path}/internal/**"
            - "!$test"
            - "!${base-path}/internal/{base,reports,transport,meter,node,load,engine,virtualkernel}/**"
            - "!${base-path}/internal/network/{link,graphfile,stack,namespace,fabric}/**"
          deny: [{pkg: github.com/lossybench/lossybench/, desc: give this package a layer in .golangci.yml}]
        protocols:
          # host.go only names the types of sockets, for code that is no state machine.
          files: ["${base-path}/node/**", "${base-path}/internal/node/**", "!${base-path}/internal/node/host.go", "!${base-path}/node/ftps/internal/disk/**", "!$test"]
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
