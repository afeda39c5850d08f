PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
PACKAGES := commands convert core data_prep eval normalizers pipeline recipes train

.PHONY: demo test lint types

demo: $(INSTALLED)
	$(BIN)/accelerate launch train/lora.py recipe=cockpit

# Two workers with a thread each are faster than one with two.
test: $(INSTALLED)
	OMP_NUM_THREADS=1 OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# The folders are subpackages of one namespace, which mypy sees through a link.
types: $(INSTALLED)
	mkdir -p build/typing
	ln -sfn ../.. build/typing/whisper_adapt
	cd build/typing && ../../$(BIN)/mypy --config-file ../../pyproject.toml $(addprefix whisper_adapt/,$(PACKAGES)); \
		status=$$?; rm whisper_adapt; exit $$status

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
