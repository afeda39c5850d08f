PYTHON ?= python3
CODE ?= en
BIN := .venv/bin
INSTALLED := .venv/.installed
DEVELOPING := .venv/.developing
PACKAGES := commands convert core data_prep eval experiment normalizers pipeline recipes train
DATA ?= ../shared/data
FORM ?= test

.PHONY: bench demo kenlm scorecard test lint types

demo: $(INSTALLED)
	$(BIN)/accelerate launch train/lora.py recipe=cockpit model=tiny

# Two workers with a thread each are faster than one with two.
test: $(DEVELOPING)
	OMP_NUM_THREADS=1 OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

lint: $(DEVELOPING)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# The folders are subpackages of one namespace, which mypy and import-linter see through a link.
types: $(DEVELOPING)
	mkdir -p build/typing
	ln -sfn ../.. build/typing/whisper_adapt
	cd build/typing && ../../$(BIN)/mypy --config-file ../../pyproject.toml $(addprefix whisper_adapt/,$(PACKAGES)) \
		&& ../../$(BIN)/lint-imports --no-cache --no-logo ../../pyproject.toml; \
		status=$$?; rm whisper_adapt; exit $$status

# The headline comparisons of docs/performance.md, on a corpus of short clips.
bench: $(INSTALLED)
	@test -n "$(CORPUS)" || { echo "Give a corpus: make bench CORPUS=FOLDER CODE=en"; exit 2; }
	rm -rf build/bench
	$(BIN)/python benchmarks/training.py "$(CORPUS)" --language $(CODE) --out build/bench
	$(BIN)/python benchmarks/serving.py build/bench

# What tuning gains and what it forgets. For one row on validation: make scorecard FORM=validation ROWS=accented-en
scorecard: $(INSTALLED)
	$(BIN)/python benchmarks/scorecard.py "$(DATA)" $(OPTIONS) --form $(FORM) $(if $(ROWS),--rows $(ROWS))

# KenLM's release holds C++ that Cython generated for older Pythons, and that does not compile. It is generated again.
kenlm:
	rm -rf build/kenlm
	$(BIN)/pip install --quiet cython
	$(BIN)/pip download --quiet --constraint constraints.txt --no-deps --no-binary kenlm --dest build/kenlm kenlm
	tar --extract --strip-components 1 --directory build/kenlm --file build/kenlm/kenlm-*.tar.gz
	$(BIN)/cython -3 --cplus --force build/kenlm/python/kenlm.pyx
	$(BIN)/pip install --quiet ./build/kenlm

$(INSTALLED): .python-version pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

# The tests need the developers' tools and every extra. llama.cpp and KenLM are compiled, which takes minutes.
$(DEVELOPING): $(INSTALLED)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -c 'import kenlm' 2>/dev/null || $(MAKE) kenlm
	touch $@
