# Each target makes its own virtual environment; run and test use the versions in constraints.txt.
PYTHON ?= python3
# TORCH=cpu takes that build from PyTorch's own index, and so does TORCH=cu126 and the like.
TORCH ?=
# Paths or options for pytest, such as TESTS=tests/io.
TESTS ?=

INSTALL = -m pip install $(if $(TORCH),--extra-index-url https://download.pytorch.org/whl/$(TORCH))
PYTEST = -m pytest --numprocesses auto --maxprocesses 4 $(TESTS)

.PHONY: run test test-lowest test-newest
.PRECIOUS: .venv-%/created

run: .venv-run/installed
	.venv-run/bin/psodbn search configs/quickstart.yaml

test: .venv-test/installed
	.venv-test/bin/ruff check .
	.venv-test/bin/ruff format --check .
	.venv-test/bin/mypy
	.venv-test/bin/lint-imports
	.venv-test/bin/python $(PYTEST)

# The tests with every dependency at the lower bound that pyproject.toml gives it.
test-lowest: .venv-lowest/created
	grep -oE '[a-z0-9-]+>=[0-9.]+' pyproject.toml | sed 's/>=/==/' > $(<D)/constraints.txt
	$(<D)/bin/python $(INSTALL) --constraint $(<D)/constraints.txt --editable '.[test]'
	$(<D)/bin/python $(PYTEST)

# The tests with the versions that a plain `pip install .` would get today.
test-newest: .venv-newest/created
	$(<D)/bin/python $(INSTALL) --upgrade --upgrade-strategy eager --editable '.[test]'
	$(<D)/bin/python $(PYTEST)

.venv-test/installed: EXTRAS = [test]
.venv-%/installed: .venv-%/created pyproject.toml constraints.txt
	$(@D)/bin/python $(INSTALL) --constraint constraints.txt --editable '.$(EXTRAS)'
	touch $@

.venv-%/created:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "psodbn needs Python 3.11 or newer. Name one, as in: make run PYTHON=python3.12"; exit 1; }
	$(PYTHON) -m venv $(@D)
ifeq ($(shell uname -s)$(TORCH),Linux)
	@echo
	@echo "On Linux, PyPI's torch comes with CUDA: about 3 GB to download, and 6 GB on disk."
	@echo "psodbn needs no GPU. For a small build without CUDA, press Ctrl-C and add TORCH=cpu."
	@echo
endif
	touch $@
