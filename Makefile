# `make demo` and `make test` install what they need into .venv/.
# To use an environment that is already set up, pass VENV= and put it on the PATH.
PYTHON ?= python3
VENV ?= .venv
ifneq ($(VENV),)
export PATH := $(abspath $(VENV))/bin:$(PATH)
installed = $(VENV)/$(1).installed
endif

.PHONY: demo test test-gpu lint clean

demo: $(call installed,product)
	@mkdir -p build
	diaggen expand examples/kernel.cu.j2 -o build/kernel.cu
	$(CXX) -x c++ -DDEVICEEMU -DDEBUGOUTPUT -DIDEBUG=3 build/kernel.cu -o build/kernel
	build/kernel
	@printf '\nA port with a planted bug, compared with its reference:\n\n'
	@$(MAKE) --silent --no-print-directory -C examples/port REFERENCE=c

test: $(call installed,test)
	python3 -m pytest -n auto

test-gpu: $(call installed,test)
	python3 -m pytest -n auto -m gpu --require-gpu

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
