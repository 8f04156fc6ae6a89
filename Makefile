export CGO_ENABLED = 0
# On every command, so that builds and tests share one cache.
export GOFLAGS += -trimpath

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
BUILD = go build -ldflags '-s -w -X main.version=$(VERSION)'
PLATFORMS ?= linux-amd64 linux-arm64 linux-ppc64le darwin-arm64
BENCHMARKS = sampler library shell inference interfaces simulation
TEST = go run gotest.tools/gotestsum@v1.13.0 --format pkgname --format-hide-empty-pkg

.PHONY: build example test race lint generate bench $(BENCHMARKS:%=bench-%) soak fuzz calibrate dist

build:
	$(BUILD) -o bin/taskfarm ./cmd/taskfarm

example: build
	test -e demo/model.toml || bin/taskfarm example demo
	cd demo && ../bin/taskfarm sample model.toml

# Tests that lack a program are skipped, and listed at the end. Several build and
# run other programs, which Go's cache of results cannot follow.
test:
	$(TEST) -- -count=1 ./...

race:
	CGO_ENABLED=1 $(TEST) -- -count=1 -race -short -skip Past2GiB ./comm/... ./taskfarm/... ./jobs/shell/...

lint:
	go vet ./...
	golangci-lint run
	ruff check .
	mypy

generate:
	go generate ./...

bench: $(BENCHMARKS:%=bench-%)

$(BENCHMARKS:%=bench-%): build
	go run ./bench/$(@:bench-%=%)

soak: build
	go run ./bench/soak

fuzz:
	go test -list '^Fuzz' ./... | awk '/^Fuzz/ { names = names " " $$1 } /^ok/ { n = split(names, f); for (i = 1; i <= n; i++) print f[i], $$2; names = "" }' | \
	while read -r name package; do go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(or $(FUZZTIME),30s) $$package || exit; done

calibrate:
	go test ./sampler -run Calibration -v -calibrations 5000
	go test ./jobs/inference -run Calibration -v -calibrations 2000

DIST ?= dist

dist: build
	mkdir -p $(DIST)
	set -e; for platform in $(PLATFORMS); do \
		name=taskfarm-$(VERSION)-$$platform; stage=$(DIST)/$$name; \
		rm -rf $$stage; mkdir -p $$stage/completions $$stage/docs; \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} $(BUILD) -o $$stage/taskfarm ./cmd/taskfarm; \
		for shell in bash zsh fish; do bin/taskfarm completion $$shell > $$stage/completions/taskfarm.$$shell; done; \
		cp README.md CHANGELOG.md $$stage; cp docs/*.md docs/*.png $$stage/docs; \
		tar -C $(DIST) -czf $$stage.tar.gz $$name; rm -r $$stage; \
	done
	cd $(DIST) && sha256sum taskfarm-$(VERSION)-*.tar.gz > SHA256SUMS
