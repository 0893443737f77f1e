# Each target sets up what it needs in .venv, with only Python 3.11 or newer and make.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint test-oldest

demo: .venv/installed
	mkdir -p demo
	$(BIN)/seqsvm sequences evaluate data/pfam-families/sequences.fasta \
		--labels data/pfam-families/labels.tsv --report demo/families.html
	$(BIN)/seqsvm microarray evaluate data/breast-relapse/expression.tsv.gz \
		--labels data/breast-relapse/samples.tsv --report demo/relapse.html

test: .venv/installed-dev
	$(BIN)/pytest -n auto

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests, on the oldest version of each dependency that pyproject.toml admits.
test-oldest: .venv/installed
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/oldest
	$(BIN)/uv pip install --quiet --python .venv/oldest --resolution lowest-direct --editable ".[test]"
	.venv/oldest/bin/pytest -n auto

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable ".[test,lint]"
	touch $@
