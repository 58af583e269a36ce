GO ?= go
BINARY := bin/lossybench
MAIN := ./bench/cmd/lossybench
LINTER := bin/golangci-lint-v2.15.0
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
BUILD := CGO_ENABLED=0 $(GO) build -ldflags '-X github.com/lossybench/lossybench/bench/internal/sweep.release=$(VERSION)'
# The race detector needs cgo, and so a C compiler.
RACE ?= $(shell [ "$$($(GO) env CGO_ENABLED)" = 1 ] && command -v "$$($(GO) env CC)" >/dev/null && echo -race)
# These packages start no goroutine and compute a lot, so the detector would only slow them tenfold.
SEQUENTIAL := ./bench/internal/scenario ./internal/engine/sim ./internal/meter ./internal/network/link ./node/ftps \
	$(addprefix ./internal/reports/,compare page summary table) $(addprefix ./node/ftps/internal/,directory group raft server store)
# make lint runs all of vet, so the tests need not analyse every dependency again.
TEST := $(GO) test -vet=off
# Modules of their own, so that the binary does not depend on what they do.
MODULES := $(patsubst %/go.mod,%,$(wildcard bench/examples/*/go.mod monitoring/*/go.mod scripts/peers/*/go.mod))
SEEDS ?= 100000
VIRTUAL_SEEDS ?= 2000
POOL_TRIALS ?= 2000
STORE_SEEDS ?= 200
LOAD_SEEDS ?= 200
RAFT_SEEDS ?= 5000

.PHONY: run build install test test-full test-modules test-programs test-monitoring test-slurm soak soak-intervals lint bench peers monitor dashboards dist clean

# Two shared cores can carry a few real processes on long links. The rest runs in virtual time.
run: build
	$(BINARY) run --workload bully,ring,yoyo --nodes 4 --transport tcp,quic --delay 50ms --trials 6
	$(BINARY) run --workload bully,ring,yoyo --nodes 15 --transport tcp,quic --delay 5ms --loss 1% --trials 20 --network virtual
	$(BINARY) run --workload ftps --nodes 5 --set qos=sv,sv+ot --transport tcp,quic --delay 5ms --loss 1% --trials 6 --network virtual

build:
	$(BUILD) -o $(BINARY) $(MAIN)

install:
	$(subst $(GO) build,$(GO) install,$(BUILD)) $(MAIN)

# Many tests only wait for a timer, so more of them run at once than there are cores.
test:
	$(TEST) -short -p 4 -parallel 8 ./...

# The race detector would otherwise sleep for a second as each process exits.
test-full:
	$(TEST) $(SEQUENTIAL)
	@GORACE=atexit_sleep_ms=0 $(TEST) $(RACE) -parallel 4 $(filter-out $(shell $(GO) list $(SEQUENTIAL)),$(shell $(GO) list ./...))

test-modules:
	for module in $(MODULES); do $(GO) -C $$module test ./... || exit 1; done

# Only the packages that have such tests are linked.
test-programs:
	$(GO) test -tags programs -count=1 -p 1 -run '^TestWith[A-Z]' \
		$(sort $(dir $(shell grep -ls '^func TestWith[A-Z]' $$($(GO) list -tags programs -f '{{.Dir}}/*_test.go' ./...))))

test-monitoring:
	$(GO) test -tags monitoring -count=1 ./monitoring

test-slurm: build
	scripts/slurm/test.sh

soak: soak-intervals
	LOSSYBENCH_SOAK=$(SEEDS) $(GO) test -count=1 -timeout 0 -run Soak ./node/election ./node/ftps/...
	LOSSYBENCH_SOAK=$(VIRTUAL_SEEDS) $(GO) test -count=1 -timeout 0 -run Soak ./bench
	LOSSYBENCH_SOAK=$(LOAD_SEEDS) $(GO) test -count=1 -timeout 0 -run Soak ./node/load
	LOSSYBENCH_SOAK=$(RAFT_SEEDS) $(GO) -C bench/examples/raft test -count=1 -timeout 0 -run Soak
	LOSSYBENCH_SOAK=$(STORE_SEEDS) $(GO) test -count=1 -timeout 0 -parallel 8 -run Soak ./bench/internal/cli

# Large pools of real trials give the truth that the intervals of small runs must cover.
soak-intervals: build
	rm -rf bin/pools
	for workload in ring echo; do for transport in tcp quic; do \
		$(BINARY) run --workload $$workload --transport $$transport --network virtual --delay 20ms --loss 0.1%,0.5%,1%,3% \
			--trials $(POOL_TRIALS) --out bin/pools/$$workload-$$transport || exit 1; done; done
	LOSSYBENCH_POOLS="$(CURDIR)/bin/pools" $(GO) test -count=1 -timeout 0 -v -run Soak ./internal/reports/compare

lint: $(LINTER)
	$(GO) vet ./...
	GOOS=darwin GOARCH=arm64 $(GO) vet ./...
	$(LINTER) run --build-tags monitoring,programs ./...
	for module in $(MODULES); do (cd $$module && $(GO) vet ./... && "$(CURDIR)/$(LINTER)" run ./...) || exit 1; done

$(LINTER):
	GOBIN="$(CURDIR)/bin" $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(lastword $(subst -, ,$@))
	mv bin/golangci-lint $@

bench:
	$(GO) test -run '^$$' -bench . ./bench ./node/maelstrom

# A missed target does not hide the comparisons after it.
peers: build
	missed=0; for comparison in scripts/peers/*.sh; do $$comparison || missed=1; done; exit $$missed

monitor:
	scripts/monitor.sh

dashboards:
	$(GO) -C monitoring/generate run . ../grafana/dashboards

dist:
	scripts/dist.sh $(VERSION) $(BUILD)

clean:
	rm -rf bin dist
