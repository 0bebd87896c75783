# The everyday commands. CMake does the building.
BUILD ?= build
DATA ?= ../shared/data
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=

.PHONY: all configure demo test test-sanitized test-packages bench gpu-kit gpu-kit-rehearsal wheel clean

all: configure
	cmake --build $(BUILD) -j $(JOBS) --target snmf_programs

configure:
	@scripts/setup.sh
	cmake -S . -B $(BUILD) -G Ninja -DSNMF_DATA_DIR="$(abspath $(DATA))" $(CMAKE_FLAGS)

# Without a GPU's driver, the demo has no use for the CUDA module.
demo: configure
	cmake --build $(BUILD) -j $(JOBS) --target $(if $(wildcard /dev/nvidiactl /dev/dxg),snmf_programs,snmf)
	$(BUILD)/snmf demo --out out/demo
	$(BUILD)/snmf run configs/studies/sources.json --out out/phase_map

test:
	@scripts/setup.sh libopenmpi-dev openmpi-bin procps || echo "The tests of MPI will be skipped."
	$(MAKE) configure
	cmake --build $(BUILD) -j $(JOBS)
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure

# Status 77 means that every test passed or was skipped, as AVX-512's are on a processor without it.
test-sanitized:
	@scripts/setup.sh
	cmake -S . -B $(BUILD)/sanitized -G Ninja -DSNMF_SANITIZE=ON -DSNMF_CUDA=OFF -DSNMF_MPI=OFF $(CMAKE_FLAGS)
	cmake --build $(BUILD)/sanitized -j $(JOBS) --target snmf_core_tests
	seq 0 $$(($(JOBS) - 1)) | xargs -P $(JOBS) -I SHARD_NUMBER env GTEST_TOTAL_SHARDS=$(JOBS) GTEST_SHARD_INDEX=SHARD_NUMBER \
	  OMP_WAIT_POLICY=passive SNMF_DATA_DIR="$(abspath $(DATA))" \
	  sh -c '"$$@" || [ $$? = 77 ]' - $(BUILD)/sanitized/snmf_core_tests --gtest_brief=1 --gtest_filter='-*cuda_*:*OnTheCudaBackEnd'

test-packages: all
	scripts/test_packages.sh $(BUILD)

wheel:
	scripts/build_wheel.sh $(BUILD)

bench:
	@scripts/setup.sh python3-venv python3-dev time libopenmpi-dev openmpi-bin libbenchmark-dev
	$(MAKE) all
	cmake --build $(BUILD) -j $(JOBS) --target snmf_ladders
	python3 -m venv $(BUILD)/bench-env
	$(BUILD)/bench-env/bin/pip install --quiet -r bench/requirements.txt
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE \
	  $(BUILD)/bench-env/bin/python -m bench --program $(BUILD)/snmf --data "$(DATA)" $(BENCH_FLAGS)

gpu-kit: configure
	scripts/pack_gpu_kit.sh $(BUILD) "$(DATA)" gpu-kit

# Rehearses the kit as it was last packed. With only NumPy, the races of the other libraries are skipped.
gpu-kit-rehearsal:
	@scripts/setup.sh python3-venv
	test -e gpu-kit/kit.tar.xz || $(MAKE) gpu-kit
	python3 -m venv $(BUILD)/rehearsal-env
	$(BUILD)/rehearsal-env/bin/pip install --quiet --disable-pip-version-check numpy
	for round in 1 2 3; do \
	  PYTHON="$(abspath $(BUILD))/rehearsal-env/bin/python" gpu-kit/run.sh --rehearse $$round out/rehearsal || exit; \
	done

clean:
	cmake --build $(BUILD) --target clean
