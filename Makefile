PYTHON ?= python3
VENV ?= .venv
CLOUD ?= aws
NEXT_VERSION ?= 0.2.0

LINK := .dev/ansible_collections/kopsible/kops
GET_PIP := $(HOME)/.ansible/test/cache/get_pip_24_2.py
PROGRAMS := $(abspath $(VENV))/programs
TOFU ?= $(abspath $(VENV))/tofu
CONFORMANCE ?= ../shared/conformance
export PATH := $(abspath $(VENV))/bin:$(PATH):$(PROGRAMS)/bin
export ANSIBLE_COLLECTIONS_PATH := $(CURDIR)/.dev
export ANSIBLE_LOCALHOST_WARNING := false
export ANSIBLE_INVENTORY_UNPARSED_WARNING := false
# Or each of the tests' playbooks compiles the engine again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup docs docsite changelog demo molecule test lint unit goldens pytest thorough faults matrix lowest newest sanity terraform

setup: $(VENV)/installed $(LINK)

$(VENV)/installed: requirements.txt requirements-sandbox.txt requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet -r requirements-dev.txt
	touch $@

# The servers that the tests run against.
$(PROGRAMS)/installed: | $(VENV)/installed
	$(VENV)/bin/python extensions/sandbox/kube/install.py $(PROGRAMS) minio-server crane
	touch $@

# Makes the checkout importable as a collection.
$(LINK):
	mkdir -p $(@D)
	ln -s ../../.. $@

docs: setup
	python tools/generate_reference.py
	PYTHONPATH=.dev python tools/generate_spec_docs.py

docsite: setup
	tools/make-docsite

changelog: setup
	tools/make-changelog $(NEXT_VERSION)

demo: setup $(PROGRAMS)/installed
	KOPS_SANDBOX_DIR=$(CURDIR)/.dev/demo-sandbox ansible-playbook kopsible.kops.demo -e cloud=$(CLOUD)

molecule: setup $(PROGRAMS)/installed
	CLOUD=$(CLOUD) molecule test --all

test: lint pytest

lint: setup
	ruff check .
	ruff format --check .
	mypy
	PYTHONPATH=.dev lint-imports --no-cache
	ansible-lint --offline
	tools/in-copy antsibull-docs lint-collection-docs --plugin-docs --skip-rstcheck .
	antsibull-changelog lint

# The quick tests, the golden output among them. They need no Kubernetes.
unit: setup
	pytest -n 2 --dist loadfile tests/unit $(UNIT_OPTIONS)

# Read the diff afterwards: each changed line changes users' clusters.
goldens: setup
	REWRITE_GOLDENS=1 pytest tests/unit/golden

# Only the quick tests count towards the coverage floor in pyproject.toml, since measuring slows a test down.
pytest: UNIT_OPTIONS = --cov
pytest: unit $(PROGRAMS)/installed
	pytest -n 3 --dist worksteal --ignore tests/unit --ignore tests/matrix --ignore tests/terraform

# The tests that do not fit into CI: the longest, and those that repeat a test on a further cloud.
thorough: setup $(PROGRAMS)/installed
	pytest -n 2 --dist worksteal -m thorough

# More seeds and clouds, and a kill after every write.
faults: setup $(PROGRAMS)/installed
	THOROUGH_FAULTS=1 pytest -n 2 --dist worksteal -m '' tests/faults

# The Terraform output with OpenTofu and the real providers, which take 1.5 GB.
terraform: setup $(PROGRAMS)/installed
	tools/install_tofu $(TOFU)
	if [ -d $(CONFORMANCE) ]; then CONFORMANCE=$(CONFORMANCE) python tools/terraform_cases.py --validate $(TOFU); fi
	PATH=$(TOFU)/bin:$$PATH TF_CLI_CONFIG_FILE=$(TOFU)/tofurc pytest tests/terraform

# The unit tests and a life cycle on each cloud, at both ends of the versions that we allow.
matrix:
	$(MAKE) -j 2 --output-sync lowest newest

lowest newest: %: .dev/%/installed setup $(PROGRAMS)/installed
	tools/test-in .dev/$@ -q tests/unit tests/matrix

.PRECIOUS: .dev/%/installed
.dev/%/installed: requirements.txt meta/runtime.yml tests/config.yml | $(VENV)/installed
	python tools/make_environment.py $* $(@D)
	touch $@

# ansible-test downloads this script unless it finds one here.
$(GET_PIP):
	mkdir -p $(@D)
	cp tools/bootstrap_pip.py $@

sanity: setup $(GET_PIP)
	tools/in-copy ansible-test sanity --python $$(python -c 'import sysconfig; print(sysconfig.get_python_version())')
