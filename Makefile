# `make demo` and `make test` install what they need into .venv/.
# To use an environment that is already set up, pass VENV= and put it on the PATH.
PYTHON ?= python3
VENV ?= .venv
ifneq ($(VENV),)
export PATH := $(abspath $(VENV))/bin:$(PATH)
installed = $(VENV)/$(1).installed
endif

.PHONY: demo test test-large test-gpu lint clean

demo: $(call installed,product)
	@$(MAKE) --no-print-directory -C examples/rain

# The tests start diaggen thousands of times, and Python may have been told to keep no bytecode.
test: $(call installed,test)
	python3 -m compileall -q diaggen
	python3 -m pytest -n auto --dist worksteal -m 'not alone and not large'

test-large: $(call installed,test)
	python3 -m pytest -n auto -m large

test-gpu: $(call installed,test)
	python3 -m pytest -n auto -m 'gpu and not alone' --require-gpu
	python3 -m pytest -m alone --require-gpu

lint: $(call installed,lint)
	ruff check .
	ruff format --check .
	mypy --strict
	lint-imports

clean:
	rm -rf build dist examples/*/build

ifneq ($(VENV),)
$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/%.installed: pyproject.toml | $(VENV)/pyvenv.cfg
	$(VENV)/bin/python -m pip install --quiet --disable-pip-version-check -e '.$(if $(filter product,$*),,[$*])'
	@touch $@
endif
