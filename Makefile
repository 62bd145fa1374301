# Each target makes its own virtual environment; run and test at the versions in constraints.txt.
PYTHON ?= python3

.PHONY: run test test-lowest

run: .venv-run/installed
	.venv-run/bin/psodbn search configs/quickstart.yaml

test: .venv-test/installed
	.venv-test/bin/ruff check .
	.venv-test/bin/ruff format --check .
	.venv-test/bin/mypy
	.venv-test/bin/lint-imports
	.venv-test/bin/pytest --numprocesses auto --maxprocesses 4

# The tests with every dependency at the lower bound that pyproject.toml gives it.
test-lowest: .venv-lowest/installed
	.venv-lowest/bin/pytest --numprocesses auto --maxprocesses 4

.venv-lowest/installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	grep -oE '[a-z0-9-]+>=[0-9.]+' $< | sed 's/>=/==/' > $(@D)/constraints.txt
	$(@D)/bin/pip install --quiet --constraint $(@D)/constraints.txt --editable '.[test]'
	touch $@

.venv-test/installed: EXTRAS = [test]
.venv-%/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --constraint constraints.txt --editable '.$(EXTRAS)'
	touch $@
