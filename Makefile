# A thin layer over CMake. `make study` and `make test` install what is missing and build first.
BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
# The first Python that has what the tests import.
PYTHON ?= $(shell for p in python3 /usr/bin/python3; do \
  $$p -c 'import h5py, jinja2, matplotlib, pytest' 2>/dev/null && break; done; echo $$p)

PROGRAM := $(BUILD)/bin/fringebench
STUDY := runs/study-$(shell date +%Y%m%d-%H%M%S)
FULL_STUDY ?= runs/full-study
STUDY_FLAGS ?=
PEERS := $(abspath $(BUILD))/peers-python
PYTEST_FLAGS ?=
# Two tests at a time, where pytest-xdist is installed.
PYTEST = FRINGE_BUILD=$(BUILD) FRINGE_EXHAUSTIVE=$(EXHAUSTIVE) $(PYTHON) -m pytest \
  $$($(PYTHON) -c 'import xdist' 2>/dev/null && echo -n2)
SANITIZE := -DFRINGE_CUDA=OFF -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG='-O1 -g1'
# UndefinedBehaviorSanitizer without its checks of each pointer, which double the time of the build.
UNDEFINED_VALUES := bool,bounds,builtin,enum,integer-divide-by-zero,nonnull-attribute,return,shift,signed-integer-overflow,unreachable,vla-bound
TOOLS := $(BUILD)/lint-tools/bin
SOURCES = $(shell git ls-files --cached --others --exclude-standard '*.cpp' '*.hpp' '*.cu' '*.cuh')
FILES ?= $(filter %.cpp %.cu,$(SOURCES))
# $(call configure,folder,options), and $(call build,folder,options)
configure = $$(command -v ninja >/dev/null && [ ! -e $(1)/CMakeCache.txt ] && echo env CMAKE_GENERATOR=Ninja) \
  cmake -S . -B $(1) -DFRINGE_DEFER_CUDA=OFF $(2) $(CMAKE_FLAGS)
build = $(call configure,$(1),$(2)) && cmake --build $(1) --parallel $(JOBS)

.PHONY: all study full-study publish-study perf-check counts package gpu-kit test sanitize sanitize-quick \
  race fuzz lint style tidy format clean
.NOTPARALLEL:

all:
	@tools/install-packages build report
	@$(call build,$(BUILD))

# Without a GPU, a first study does not wait for CUDA code. Any other target adds it.
study:
	@tools/install-packages build report
	@$(call build,$(BUILD),$(if $(wildcard /dev/nvidiactl /dev/dxg $(BUILD)/*_cu.o),,-DFRINGE_DEFER_CUDA=ON))
	@$(PROGRAM) study --out $(STUDY) $(STUDY_FLAGS)

# Every sweep in params/. Repeat it to go on after an interruption.
full-study: all $(if $(FRINGEBENCH_PYTHON),,$(PEERS))
	@FRINGEBENCH_PYTHON=$(or $(FRINGEBENCH_PYTHON),$(PEERS)/bin/python) \
	  $(PROGRAM) study --full --out $(FULL_STUDY) $(STUDY_FLAGS)

# A Python with the other libraries. Where pip cannot fetch them, their points are skipped.
$(PEERS):
	@tools/install-packages build report venv
	$(PYTHON) -m venv --system-site-packages $@
	-$@/bin/pip install --quiet ducc0 finufft

# Replaces results/ by the full study, and docs/study.md by its summary.
publish-study:
	@$(PYTHON) -B tools/publish_study.py $(FULL_STUDY) --program $(PROGRAM)

perf-check: all
	@BUILD=$(BUILD) JOBS=$(JOBS) CMAKE_FLAGS="$(CMAKE_FLAGS)" tools/perf-check $(or $(BASE),HEAD)

counts: all
	@BUILD=$(BUILD) tools/perf-check --counts .ci/counts/baseline.json

package: all
	@tools/install-packages package
	@cd $(BUILD) && cpack

gpu-kit: all
	@tools/make-gpu-kit $(PROGRAM) $(BUILD)/gpu-kit

# Where commands repeat the conformance tests, it takes a sample. EXHAUSTIVE=1 takes every combination.
test:
	@tools/install-packages build report test
	@$(call build,$(BUILD),-DFRINGE_TESTS=ON)
	seq 0 1 | OMP_WAIT_POLICY=passive GTEST_TOTAL_SHARDS=2 xargs -P2 -I{} \
	  env GTEST_SHARD_INDEX={} $(BUILD)/bin/unit_tests --gtest_brief=1
	$(PYTEST) $(PYTEST_FLAGS)

# The same tests under AddressSanitizer and UndefinedBehaviorSanitizer.
sanitize:
	$(MAKE) test BUILD=$(BUILD)-sanitize \
	  CMAKE_FLAGS="$(CMAKE_FLAGS) $(SANITIZE) -DFRINGE_SANITIZE=address,undefined -DFRINGE_BASELINE_ONLY=OFF"

# Only the C++ tests and those of bad input, on one instruction set.
sanitize-quick:
	$(MAKE) test BUILD=$(BUILD)-sanitize PYTEST_FLAGS="-m bad_input $(PYTEST_FLAGS)" \
	  CMAKE_FLAGS="$(CMAKE_FLAGS) $(SANITIZE) -DFRINGE_SANITIZE=address,$(UNDEFINED_VALUES) -DFRINGE_BASELINE_ONLY=ON"

# ThreadSanitizer needs clang and libomp; libgomp gives false reports. Unoptimised code also has its
# vector loads and stores checked.
race:
	@tools/install-packages build test race
	@CC=clang CXX=clang++ $(call configure,$(BUILD)-race,-DFRINGE_TESTS=ON -DFRINGE_SANITIZE=thread \
	  -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-g1 -DFRINGE_MPI=OFF -DFRINGE_CUDA=OFF -DFRINGE_OPENCL=OFF)
	@cmake --build $(BUILD)-race --parallel $(JOBS) --target race_tests
	OMP_TOOL_LIBRARIES=$$(clang++ -print-file-name=../../libarcher.so) \
	  TSAN_OPTIONS="halt_on_error=1 suppressions=tests/races.supp" $(BUILD)-race/bin/race_tests --gtest_brief=1

# libFuzzer on the VDIF reader. It keeps what it has learnt in the corpus, to which you can add files.
fuzz: $(BUILD)/fuzz/vdif
	$< -max_total_time=$(or $(FUZZ_SECONDS),600) -max_len=4096 -artifact_prefix=$(<D)/ $(<D)/corpus

$(BUILD)/fuzz/vdif: tests/formats/vdif_fuzz.cpp $(wildcard lib/formats/vdif*.cpp) lib/model/parcel.cpp \
  lib/model/voltages.cpp $(wildcard lib/support/*.cpp lib/mpi/ranks.cpp)
	@tools/install-packages build race
	@mkdir -p $(@D)/corpus
	clang++ -std=c++20 -O1 -g1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
	  -Ilib -Iinclude $^ -lfmt -licuuc -lxxhash -o $@

lint: style tidy

# The checks that take seconds.
style: $(TOOLS)/ruff
	@clang-format --dry-run --Werror $(SOURCES)
	$(TOOLS)/ruff format --check .
	$(TOOLS)/ruff check .
	$(TOOLS)/mypy

# It needs only the compile commands. `make tidy FILES="a.cpp b.cpp"` checks chosen files, and
# `make tidy SINCE=commit` those that have changed or include one that has.
tidy:
	@tools/install-packages build test lint
	@$(call configure,$(BUILD)-tidy,-DFRINGE_TESTS=ON -DFRINGE_UNITY=OFF \
	  -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON) >/dev/null
	@python3 tools/tidy.py --jobs $(JOBS) $(SINCE:%=--since %) $(BUILD)-tidy $(FILES)

format: $(TOOLS)/ruff
	@clang-format -i $(SOURCES)
	$(TOOLS)/ruff format .

$(TOOLS)/ruff: tools/lint-requirements.txt
	@tools/install-packages build report test lint
	$(PYTHON) -m venv --clear $(BUILD)/lint-tools
	$(TOOLS)/pip install --quiet --requirement $<
	@touch $@

clean:
	rm -rf $(BUILD) $(BUILD)-sanitize $(addprefix $(BUILD)-,race tidy bare cuda12 conda arm)
