PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= dev
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip
NATIVE := CMakeLists.txt $(shell find csrc -type f)

# A new environment gets the PYTHON that was given, or else that of .python-version, or else python3. They are also
# sought from another folder, because in this one pyenv refuses every command while it lacks that version.
python_path = $(shell $(1) -c 'import sys; print(sys.executable)' 2>/dev/null)
find_python = $(or $(call python_path,$(1)),$(call python_path,cd / && $(1)))
PREFERRED = $(if $(filter file,$(origin PYTHON)),$(call find_python,python$(shell cat .python-version)))
VENV_PYTHON = $(or $(PREFERRED),$(call find_python,$(PYTHON)),$(PYTHON))

# PyG, torch-sparse and imbalanced-learn hold torch and scikit-learn back, so they have an environment of their own.
# PyG also needs Python 3.14.
PEERS ?= .venv-peers
WITH_PEERS = $(MAKE) --no-print-directory VENV=$(PEERS) EXTRAS=peers

.PHONY: run test test-peers lint bench bench-peers bench-avx2 sanitize install install-sparse \
  test-sparse gpu-wheels install-gpu test-gpu

run: install
	$(BIN)/imbfw run pipeline.toml

test: $(VENV)/.$(EXTRAS)
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder -p no:benchmark $(TESTS)

test-peers:
	$(WITH_PEERS) test TESTS=tests/peers

lint: $(VENV)/.$(EXTRAS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# OpenBLAS does not recognise every AVX-512 processor, and would hold the peers back. BENCH='-k epoch' picks some rows.
BEST_BLAS = $(shell grep -qs avx512f /proc/cpuinfo && echo OPENBLAS_CORETYPE=SkylakeX)
RACE = -m pytest -q --benchmark-quiet
RACES ?= tests/benchmarks

bench: $(VENV)/.$(EXTRAS)
	env -u OPENBLAS_L2_SIZE $(BEST_BLAS) $(BIN)/python $(RACE) $(RACES) $(BENCH)

bench-peers:
	$(WITH_PEERS) bench RACES='tests/benchmarks -m peers'

bench-avx2: $(VENV)/.$(EXTRAS)
	env -u OPENBLAS_L2_SIZE IMBFW_ISA=avx2 OPENBLAS_CORETYPE=Haswell FAISS_OPT_LEVEL=avx2 FAISS_SIMD_LEVEL=AVX2 \
	  ATEN_CPU_CAPABILITY=avx2 MKL_ENABLE_INSTRUCTIONS=AVX2 $(BIN)/python $(RACE) $(RACES) $(BENCH)

# $(call with_site,PYTHON,FOLDER) runs Python on the build in a folder. -S keeps an editable install out of its way.
site_first = PYTHONPATH="$(abspath $(2)):$$($(1) -c 'import sys; print(*sys.path[1:], sep=":")')"
with_site = $(call site_first,$(1),$(2)) $(1) -S

# Python itself is not instrumented, so the runtimes are preloaded, and what it keeps until exit is no leak.
sanitize: $(VENV)/.$(EXTRAS)
	$(PIP) install --no-deps --upgrade --target build/sanitize/site . -Cbuild-dir=build/sanitize/cmake \
	  -Cinstall.strip=false -Ccmake.define.IMBFW_SANITIZE=ON -Ccmake.define.IMBFW_CUDA=OFF
	ASAN_OPTIONS=detect_leaks=0 UBSAN_OPTIONS=print_stacktrace=1 \
	  LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
	  $(call with_site,$(BIN)/python,build/sanitize/site) -m pytest -q --capture=sys tests/core/ops

# For a GPU machine with no network: what imbfw needs beyond torch and the scientific stack. See docs/gpu.md.
GPU_PYTHON ?= 3.12
GPU_NEEDS ?= cloudpickle jinja2 joblib lightgbm nanobind pydantic python-calamine safetensors scikit-build-core threadpoolctl tomli-w

gpu-wheels:
	rm -rf wheels
	$(VENV_PYTHON) -m pip download --dest wheels --only-binary=:all: --python-version $(GPU_PYTHON) --implementation cp \
	  $(foreach tag,_2_28 _2_17 2014,--platform manylinux$(tag)_x86_64) $(GPU_NEEDS)

# Uses $(PYTHON) as it is, with its own torch, and downloads nothing. Both may be older than pyproject.toml asks.
INTO_GPU_SITE = $(PYTHON) -m pip install -q --no-index --no-deps --upgrade --target build/gpu/site
ON_GPU = $(call with_site,$(PYTHON),build/gpu/site)
SMALL_CASES = 'gpu and (equal_the_cpu or equals_the_cpu_with or overflow or in_chunks or in_kind or any_k and 513)'

install-gpu:
	rm -rf build/gpu/site
	$(if $(wildcard wheels/*.whl),$(INTO_GPU_SITE) wheels/*.whl)
	PYTHONPATH="$(abspath build/gpu/site)" $(INTO_GPU_SITE) --no-build-isolation --ignore-requires-python . \
	  -Cbuild-dir=build/gpu/cmake -Ccmake.define.IMBFW_CUDA=ON -Ccmake.define.nanobind_ROOT="$(abspath build/gpu/site/nanobind)"

# The older libraries there have warnings of their own, which fail no test.
test-gpu: export PYTEST_ADDOPTS += -W default
test-gpu:
	@$(PYTHON) -c 'import sys, torch; sys.exit(0 if torch.cuda.is_available() else "test-gpu needs a GPU that torch can use.")'
	$(MAKE) --no-print-directory install-gpu
	$(ON_GPU) -c 'from imbfw import ops; print(ops.build_info()); ops.check_device("cuda")'
	$(ON_GPU) -m pytest -q tests/core/ops -k gpu
	for tool in memcheck racecheck; do \
	  PYTORCH_NO_CUDA_MEMORY_CACHING=1 $(call site_first,$(PYTHON),build/gpu/site) compute-sanitizer --tool $$tool \
	    --kernel-name kns=imbfw --report-api-errors no --error-exitcode 1 --launch-timeout 120 \
	    $(PYTHON) -S -m pytest -q tests/core/ops -k $(SMALL_CASES) || exit; \
	done
	$(ON_GPU) $(RACE) tests/benchmarks/test_gpu_speed.py

install: $(VENV)/.installed

# torch-scatter and torch-sparse are built against the torch that is installed, and compile for many minutes.
install-sparse: $(VENV)/.installed
	$(PIP) install 'torch<2.16' setuptools
	$(PIP) install --no-build-isolation torch-scatter torch-sparse

test-sparse:
	$(WITH_PEERS) $(PEERS)/.peers install-sparse
	$(WITH_PEERS) test TESTS='tests/peers -k torch_sparse'

$(BIN)/python:
	$(VENV_PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml $(NATIVE) | $(BIN)/python
	$(PIP) install -e .
	touch $@

$(VENV)/.$(EXTRAS): pyproject.toml $(NATIVE) | $(BIN)/python
	$(PIP) install -e ".[$(EXTRAS)]"
	touch $(VENV)/.installed $@
