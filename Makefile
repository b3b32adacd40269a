# Each target installs what it needs, on Debian 12 or 13 or Ubuntu 24.04. Run them with sudo.

GPUFLEET_CACHE ?= /var/cache/gpufleet
override GPUFLEET_CACHE := $(abspath $(GPUFLEET_CACHE))
PYTHON ?= /usr/bin/python3
VENV := $(GPUFLEET_CACHE)/venv
ANSIBLE_TEST := $(VENV)/lib/python3*/site-packages/ansible_test
LAB_PACKAGES := apt-utils debian-archive-keyring gpg gpg-agent gpgv iproute2 jq mmdebstrap openssh-client openssl \
	procps socat systemd-container
TYPED_FOLDERS := $(wildcard plugins tools benchmarks molecule/lab)
# The scenarios that run in the lab of molecule/together, and so need no run of their own.
TOGETHER := $(shell sed -n 's/^  - \([a-z_]*\).*/\1/p' molecule/together/lab.yml)
# `make test` has no time for these scenarios. Most of what they decide has unit tests too.
ONLY_IN_TEST_ALL := adoption audit awx default driver gpu_settings guides install mig patch_day repair rollout safety watching
LEFT_OUT = $(TOGETHER) $(if $(GPUFLEET_TEST_ALL),,$(ONLY_IN_TEST_ALL))

# Stamps are named after what they were made from: a fresh clone's file dates say nothing.
stamp = $(1)/.made-from-$(firstword $(shell sha256sum $(2)))
VENV_STAMP := $(call stamp,$(VENV),requirements-dev.txt)
HTCONDOR_STAMP := $(call stamp,$(GPUFLEET_CACHE)/htcondor,tests/htcondor-releases.txt)
PYTHONS_STAMP := $(call stamp,$(GPUFLEET_CACHE)/pythons,tests/pythons.txt)
NVIDIA_STAMP := $(call stamp,$(GPUFLEET_CACHE)/nvidia,tests/nvidia-tools.txt)

export GPUFLEET_CACHE
export GPUFLEET_LAB_RELEASE := $(or $(RELEASE),$(GPUFLEET_LAB_RELEASE))
export PATH := $(VENV)/bin:$(PATH):/usr/sbin:/sbin
export LC_ALL := C.UTF-8
# Every command of ansible-core 2.19 says this with a recent cryptography.
export PYTHONWARNINGS := ignore:DSA is deprecated
# Keeps files that only root can delete out of the checkout.
export PYTHONPYCACHEPREFIX := $(GPUFLEET_CACHE)/pycache
unexport PYTHONDONTWRITEBYTECODE
export RUFF_CACHE_DIR := $(GPUFLEET_CACHE)/ruff
export MYPY_CACHE_DIR := $(GPUFLEET_CACHE)/mypy
export HYPOTHESIS_STORAGE_DIRECTORY := $(GPUFLEET_CACHE)/hypothesis

.NOTPARALLEL:
.PHONY: help demo test test-all quick lint lint-python lint-ansible sanity unit molecule real-driver benchmark check-hardware \
	docs clean venv lab htcondor-tools nvidia-tools pythons compiler browser

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s%s\n", $$1, $$2 }' Makefile

demo: lab ## Turn bare lab nodes into GPU execute nodes, and run a job on them
	PYTHONPATH=molecule $(VENV)/bin/python -P molecule/lab/demo.py

# The scenarios mostly wait, so the other checks run beside them. Those must find their packages installed.
test: lint-python lab htcondor-tools nvidia-tools pythons browser ## Run the checks that every change must pass
	@tests/install-packages kmod shellcheck
	@tests/side-by-side '$(MAKE) lint-ansible sanity unit' '$(MAKE) molecule'

test-all: export GPUFLEET_TEST_ALL := 1
test-all: test ## The same with every scenario and the extended lab tests, and then the whole lab again on HTCondor 23
	$(MAKE) molecule RELEASE=23

quick: lint-python unit ## Run ruff, mypy and the unit tests

lint: lint-python lint-ansible ## Run ruff, mypy and ansible-lint

lint-python: venv
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	tests/in-collection-tree sh -c 'cd ../../.. && mypy --config-file "$$OLDPWD/pyproject.toml" \
		$(addprefix ansible_collections/gpufleet/htcondor/,$(TYPED_FOLDERS))'

lint-ansible: venv
	tests/in-collection-tree ansible-lint

# ansible-test keeps its virtual environments under HOME, and looks there for a script that installs its pip.
sanity: venv ## Run ansible-test sanity
	@tests/install-packages shellcheck
	@version=$$(sed -n "s/^ *pip='\(.*\)',$$/\1/p" $(ANSIBLE_TEST)/_internal/python_requirements.py | tr . _) && \
		install -D -m 644 tests/bootstrap_pip.py $(GPUFLEET_CACHE)/sanity/.ansible/test/cache/get_pip_$$version.py
	HOME=$(GPUFLEET_CACHE)/sanity tests/in-collection-tree ansible-test sanity \
		--python "$$(python -c 'import sysconfig; print(sysconfig.get_python_version())')"

unit: venv htcondor-tools nvidia-tools pythons compiler browser ## Run the unit tests; ARGS go to pytest
	@tests/install-packages kmod
	$(VENV)/bin/pytest -o cache_dir=$(GPUFLEET_CACHE)/pytest $(ARGS)

# Molecule owns the lab, which therefore ends with it even if it is killed.
# Strict mode keeps the lab's inventory from create and destroy, which run without one.
molecule: lab pythons ## Run the Molecule scenarios, or only SCENARIO=name; RELEASE=23 or 25 chooses HTCondor
	GPUFLEET_LAB_OWNER=$$$$ MOLECULE_ANSIBLE_ARGS_STRICT_MODE=1 MOLECULE_GLOB='molecule/*/molecule.yml' \
		exec molecule test --no-command-borders \
		$(if $(SCENARIO),--scenario-name $(SCENARIO),--all $(addprefix --exclude ,$(LEFT_OUT)))

# It has no molecule.yml, which keeps it out of `make test`.
real-driver: lab ## Build Debian's real driver packages with DKMS in lab nodes; slow
	molecule/lab/labctl up --owner $$$$ molecule/real_driver/lab.yml && \
		exec pytest -o cache_dir=$(GPUFLEET_CACHE)/pytest molecule/real_driver $(ARGS)

# The copy has no history, from which some of them take the last release. One missed target does not keep the rest from running.
benchmark: lab ## Run the benchmarks, or only BENCHMARK=name
	GIT_DIR=$(CURDIR)/.git tests/in-collection-tree sh -c 'for benchmark in $(or $(BENCHMARK:%=benchmarks/%.py),benchmarks/[!_]*.py); do \
		echo "== $$benchmark"; PYTHONPATH=molecule:../../.. python $$benchmark || failed="$$failed $$benchmark"; done; \
		test -z "$$failed" || { echo "Failed, or missed a target:$$failed" >&2; exit 1; }'

check-hardware: ## Compare the probes and the emulator with this machine's GPUs; needs no root or network
	PYTHONPYCACHEPREFIX= python3 -B tools/check_hardware.py

docs: venv ## Write the parts of the manual that come from the code
	$(VENV)/bin/python tools/role_reference.py
	$(VENV)/bin/python tools/table_reference.py

clean: ## Remove the lab and the caches
	if [ -e $(VENV_STAMP) ]; then molecule/lab/labctl down; fi
	rm -rf build $(addprefix $(GPUFLEET_CACHE)/,htcondor hypothesis lab mypy nvidia pycache pytest pythons ruff sanity venv)

lab: venv compiler ## Install and build what the lab needs
	@tests/install-packages $(LAB_PACKAGES)
	@molecule/lab/labctl build

venv: $(VENV_STAMP)
$(VENV_STAMP):
	@tests/install-packages ca-certificates git python3 python3-venv
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement requirements-dev.txt
	@rm -f $(@D)/.made-from-* && touch $@

htcondor-tools: $(HTCONDOR_STAMP)
$(HTCONDOR_STAMP): | $(VENV_STAMP)
	$(VENV)/bin/python tests/install_htcondor_tools.py $(@D)
	@rm -f $(@D)/.made-from-* && touch $@

nvidia-tools: $(NVIDIA_STAMP)
$(NVIDIA_STAMP): | $(VENV_STAMP)
	rm -rf $(@D)
	grep '^[a-z]' tests/nvidia-tools.txt | xargs -I {} $(VENV)/bin/pip install --quiet --no-deps --target $(@D)/{} {}
	@touch $@

pythons: $(PYTHONS_STAMP)
$(PYTHONS_STAMP): | $(VENV_STAMP)
	$(VENV)/bin/python tests/install_pythons.py $(@D)
	@rm -f $(@D)/.made-from-* && touch $@

compiler:
	@tests/install-packages gcc libc6-dev

# Ubuntu has Chromium only as a snap.
browser:
	@if grep -qx ID=debian /etc/os-release; then tests/install-packages chromium; fi
