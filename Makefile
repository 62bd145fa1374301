# Each target makes its own virtual environment, at the versions in constraints.txt.
PYTHON ?= python3

.PHONY: run test

run: .venv-run/installed
	.venv-run/bin/psodbn search configs/quickstart.yaml

test: .venv-test/installed
	.venv-test/bin/ruff check .
	.venv-test/bin/ruff format --check .
	.venv-test/bin/mypy
	.venv-test/bin/lint-imports
	.venv-test/bin/pytest --numprocesses auto --maxprocesses 4

.venv-test/installed: EXTRAS = [test]
.venv-%/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --constraint constraints.txt --editable '.$(EXTRAS)'
	touch $@
