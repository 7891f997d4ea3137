# Each target installs what it lacks, or prints the one command that does.
PYTHON ?= python3
BIN := .venv/bin
QUIET := --quiet --disable-pip-version-check
PIP := $(BIN)/pip install $(QUIET)
# chdb declares pandas and pyarrow, 300 MB with what they need, and runs without them.
LOCK := printf 'pandas\npyarrow\n' | $(BIN)/uv pip compile pyproject.toml --excludes /dev/stdin \
	--quiet --no-header --no-annotate --universal --python-version 3.11
WHEELS := .venv/wheels
# More than there are cores, so that tests that wait overlap with those that compute. At most 8.
TEST_PROCESSES ?= 4
PYTEST := $(BIN)/pytest --numprocesses $(TEST_PROCESSES)
# Downloads go on while the compiler runs.
TOGETHER := $(MAKE) --no-print-directory --jobs 4
export PATH := $(CURDIR)/$(BIN):$(PATH)
# The tests start thousands of processes, each of which would compile the package anew.
unexport PYTHONDONTWRITEBYTECODE

SOURCES := setup.py cext/events/table.py $(filter-out %/result.pxd,$(wildcard cext/*/*.pyx cext/*/*.pxd))
REDIS := $(if $(shell command -v valkey-server),,redis-server=redis-server)
CHROMIUM := chromium=chromium fonts-dejavu-core fonts-urw-base35
BROWSERS := $(CHROMIUM) firefox-esr=firefox-esr webkit2gtk-driver=WebKitWebDriver xvfb=Xvfb xauth=xauth \
	nodejs=node npm=npm
DEPLOYING := nginx-light=nginx caddy=caddy prometheus=promtool systemd=systemd-analyze
LOAD := wrk=wrk
GO := golang-go=go $(foreach name,github-valyala-fasthttp github-valyala-fastjson github-gomodule-redigo \
	github-cespare-xxhash golang-x-crypto,golang-$(name)-dev)
COMMIT_0.1.0 := ab85221
COMMIT_0.2.0 := e77b3c2
RELEASES := .tools/releases/0.1.0/built .tools/releases/0.2.0/built
RELEASE_CFLAGS := -O0
COMMIT := HEAD
CLICKHOUSE := .tools/clickhouse/installed
VALKEY := .tools/valkey/bin/valkey-server
ESBUILD := agent/node_modules/.installed
RISK_TOOLS := .tools/risk/installed
NODE_SDK := tests/node/node_modules/.installed
JS_RUNTIMES := tests/node/runtimes/node_modules/.installed
BETTER_AUTH := tests/kits/node/node_modules/.installed

.PHONY: run build agent unit test test-all test-tools all-test-tools test-programs all-test-programs test-valkey lint \
	accuracy risk perf perf-quick perf-wide perf-scale optimized-releases chaos fuzz binary binary-slim test-packages \
	lock clean

run: build
	@scripts/need $(REDIS)
	@$(BIN)/tracio serve

build: .venv/.built

# The bundle is committed, so that installing needs no Node.
agent: $(ESBUILD)
	@scripts/need nodejs=node
	node agent/build.js

unit: build .venv/.dev
	$(BIN)/pytest -m unit --hypothesis-profile quick $(TESTS)

test:
	@$(TOGETHER) test-tools
	$(PYTEST) -m "not extended" $(TESTS)

test-all:
	@$(TOGETHER) all-test-tools
ifeq ($(shell id -u),0)
	$(PYTEST) $(TESTS)
else # pytest exits with 5 if TESTS leaves it nothing to run
	$(PYTEST) -m "not mounts" $(TESTS)
	unshare --map-root-user --mount $(PYTEST) -m mounts $(TESTS) || [ $$? = 5 ]
endif

test-tools: test-programs build .venv/.dev $(CLICKHOUSE) $(ESBUILD) $(NODE_SDK)

all-test-tools: all-test-programs test-tools $(JS_RUNTIMES) $(BETTER_AUTH) $(RELEASES)

# After the compiler's packages, so that it need not wait for these.
test-programs: .venv/.made
	@scripts/need $(REDIS) $(CHROMIUM) openssl=openssl curl=curl

all-test-programs: test-programs
	@scripts/need $(BROWSERS) $(DEPLOYING)

# The tests in which Redis's own behaviour matters, on a current Valkey. TESTS=tests runs them all.
test-valkey: build .venv/.dev $(VALKEY)
	TRACIO_TEST_REDIS=$(CURDIR)/$(VALKEY) PATH=$(CURDIR)/$(dir $(VALKEY)):$$PATH \
		$(MAKE) test-all TESTS="$(or $(TESTS),tests/stores/redis tests/core/test_pipeline.py)"

lint: build .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/cython-lint $(filter %.pyx %.pxd,$(SOURCES))
	$(BIN)/mypy

# With VISITS=FILE, and TRUTH=CSV unless its lines name their device, this also scores that file.
accuracy: build .venv/.dev
	@scripts/need $(REDIS) $(BROWSERS)
	$(BIN)/python -m perf.browsers
	$(if $(VISITS),$(BIN)/tracio score "$(VISITS)" $(if $(TRUTH),--truth "$(TRUTH)"))

# In a network namespace with loopback only, since some of the tools try to download a driver or report their use.
risk: build .venv/.dev $(RISK_TOOLS)
	@scripts/need $(REDIS) $(BROWSERS) chromium-driver=chromedriver iproute2=ip xdotool=xdotool
	unshare --map-root-user --net sh -c 'ip link set lo up && $(BIN)/python -m perf.risk $(ONLY) $(PEOPLE:%=--people %)'

perf: build .venv/.dev $(CLICKHOUSE) optimized-releases
	@scripts/need $(REDIS) $(LOAD) $(GO)
	$(BIN)/python -m perf.normalize
	$(BIN)/python -m perf.assess
	$(BIN)/python -m perf.throughput
	$(BIN)/python -m perf.compare tree sealed --workloads token mix --visitors 100000 --seconds 5
	$(BIN)/python -m perf.scale --minutes 0
	$(BIN)/python -m perf.queries
	$(BIN)/python -m perf.decisions
	$(BIN)/python -m perf.reads
	$(BIN)/python -m perf.overload
	$(BIN)/python -m perf.crowded

# COMMIT is anything that git knows, or a release's version. It is compiled once.
perf-quick: BASE = $(if $(COMMIT_$(COMMIT)),$(COMMIT),$(shell git rev-parse --short --verify "$(COMMIT)^{commit}"))
perf-quick: build .venv/.dev
	@scripts/need $(REDIS) $(LOAD)
	@[ -n "$(BASE)" ] || { echo "Name a commit, as in: make perf-quick COMMIT=HEAD~1" >&2; exit 1; }
	@[ ! -e .tools/releases/$(BASE)/unoptimized ] || rm -r .tools/releases/$(BASE)
	@$(MAKE) --no-print-directory RELEASE_CFLAGS= .tools/releases/$(BASE)/built
	$(BIN)/python -m perf.compare $(BASE) tree

# ONLY is a pattern for the names of what to time.
perf-wide: build .venv/.dev
	@scripts/need $(REDIS) nodejs=node
	$(BIN)/python -m perf.wide "$(ONLY)"

perf-scale: build .venv/.dev .tools/releases/0.2.0/built
	@scripts/need $(REDIS) $(LOAD)
	$(BIN)/python -m perf.scale
	$(BIN)/python -m perf.conversion
	$(BIN)/python -m perf.journal
	$(BIN)/python -m perf.lists
	$(BIN)/python -m perf.erasure
	$(BIN)/python -m perf.accounts

optimized-releases: build
	rm -rf $(dir $(wildcard .tools/releases/*/unoptimized))
	@$(MAKE) --no-print-directory RELEASE_CFLAGS= $(RELEASES)

chaos: build .venv/.dev $(CLICKHOUSE)
	@scripts/need $(REDIS) $(LOAD)
	$(BIN)/python -m perf.chaos
	$(BIN)/python -m perf.chaos_decisions

fuzz: build .venv/.dev
	@scripts/need clang=clang libclang-rt-dev
	$(PIP) atheris
	tests/fuzz/run $(or $(FUZZ_SECONDS),600)

binary binary-slim: build
	@scripts/need $(REDIS) binutils=objdump
	$(PIP) --constraint requirements.lock pyinstaller
	$(BIN)/python packaging/binary.py $(if $(findstring slim,$@),--slim)

# Needs root, for debootstrap, chroot, buildah and systemd-nspawn, and about half an hour.
test-packages: binary binary-slim .venv/.dev $(CLICKHOUSE)
	@scripts/need buildah=buildah runc=runc debootstrap=debootstrap systemd-container=systemd-nspawn $(REDIS)
	$(BIN)/pytest packaging

lock: .venv/.made
	$(PIP) uv
	$(LOCK) --group dev --output-file requirements.lock
	$(LOCK) --constraint requirements.lock --output-file requirements-run.lock

clean:
	rm -rf .venv .tools build dist cext/*/*.so cext/events/result.pxd perf/out agent/node_modules

.venv/.made:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' \
		|| { echo "tracio needs Python 3.11 to 3.14. Name one, as in: make PYTHON=python3.14" >&2; exit 1; }
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || scripts/need python3-venv
	@$(PYTHON) -c 'import os, sysconfig; exit(not os.path.exists(sysconfig.get_path("include") + "/Python.h"))' \
		|| scripts/need python3-dev
	@printf '#include <%s>\n' openssl/core_names.h maxminddb.h | $(CC) $(CFLAGS) -E - >/dev/null 2>&1 \
		|| scripts/need gcc=cc libssl-dev libmaxminddb-dev
	$(PYTHON) -m venv .venv
	@touch $@

# The dependencies are unpacked last, since setuptools reads every installed package while it builds.
.venv/.installed: .venv/.made pyproject.toml requirements-run.lock
	@echo "Compiling while the dependencies download; the first time takes a couple of minutes."
	$(PIP) --no-compile --constraint requirements.lock Cython setuptools
	$(BIN)/pip wheel $(QUIET) --no-deps --wheel-dir $(WHEELS) --requirement requirements-run.lock & downloading=$$!; \
		$(PIP) --no-deps --no-build-isolation --editable .; compiled=$$?; wait $$downloading && exit $$compiled
	$(PIP) --no-compile --no-deps --no-index --find-links $(WHEELS) --requirement requirements-run.lock
	@rm -r $(WHEELS)
	@touch $@ .venv/.built

.venv/.built: .venv/.installed $(SOURCES)
	@[ -z "$$(find $(SOURCES) -newer $@)" ] || $(BIN)/python setup.py --quiet build_ext --inplace
	@touch $@

.venv/.dev: requirements.lock | .venv/.installed
	$(PIP) --no-compile --no-deps --requirement requirements.lock
	@touch $@

$(ESBUILD) $(NODE_SDK) $(JS_RUNTIMES): %/node_modules/.installed: %/package.json %/package-lock.json
	@scripts/need nodejs=node npm=npm
	cd $* && npm ci --include=dev --ignore-scripts --no-audit --no-fund
	@touch $@

# Its SQLite is compiled here, with Node's own headers and no optimization, in place of a download from outside npm.
$(BETTER_AUTH): %/node_modules/.installed: %/package.json %/package-lock.json
	@scripts/need nodejs=node npm=npm g++=g++
	cd $* && npm ci --include=dev --ignore-scripts --no-audit --no-fund
	CFLAGS="-O0 -w" CXXFLAGS="-O0 -w" npm_config_nodedir="$$(node -p 'path.resolve(process.execPath, "../..")')" \
		npm run --silent --prefix $(@D)/better-sqlite3 build-release >/dev/null
	@touch $@

# Debian's ClickHouse is too old. Its makers publish a current one on npm, as a library that can listen.
$(CLICKHOUSE): $(addprefix tests/harness/clickhouse/,package.json package-lock.json .npmrc)
	@scripts/need nodejs=node npm=npm
	mkdir -p $(@D) && cp $^ $(@D)
	cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund
	@touch $@

# Apart from the project's own environment: nodriver is AGPL, and the tools pin versions of their own.
$(RISK_TOOLS): $(addprefix perf/risk_kit/,drive.js package.json package-lock.json .npmrc requirements.lock)
	@scripts/need nodejs=node npm=npm
	$(PYTHON) -m venv $(@D) && cp $^ $(@D)
	cd $(@D) && bin/pip install $(QUIET) --requirement requirements.lock
	cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund
	@touch $@

# An earlier release or commit, from the repository's history. The tests of upgrading need no optimization.
.tools/releases/%/built: SOURCE = $(or $(COMMIT_$*),$*)
.tools/releases/%/built: | .venv/.installed
	@git cat-file -e $(SOURCE) || { echo "This needs the whole history: git fetch --unshallow" >&2; exit 1; }
	rm -rf $(@D) && mkdir -p $(@D)
	git archive $(SOURCE) -- . :!tests :!docs | tar -xf - -C $(@D)
	cd $(@D) && TRACIO_CFLAGS=$(RELEASE_CFLAGS) python setup.py --quiet build_ext --inplace >/dev/null && rm -rf build
	@$(if $(RELEASE_CFLAGS),touch $(@D)/unoptimized)
	@touch $@

$(VALKEY):
	@command -v micromamba >/dev/null || { echo "This target needs micromamba, to install Valkey." >&2; exit 1; }
	micromamba create --quiet --yes --prefix $(CURDIR)/.tools/valkey --channel conda-forge valkey-server
