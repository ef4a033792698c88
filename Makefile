PYTHON ?= python3

.PHONY: demo test test-gpu lint bench starter demo-model

demo: .venv-demo/installed
	@.venv-demo/bin/rubblescope demo

test: .venv/installed
	OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses 2 --dist loadfile

test-gpu: .venv-gpu/installed
	RUBBLESCOPE_REQUIRE_GPU=1 .venv-gpu/bin/pytest --noconftest tests/gpu

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache

bench: .venv-bench/installed
	.venv-bench/bin/python benchmarks/speed.py

starter: .venv/installed
	PATH="$(CURDIR)/.venv/bin:$$PATH" recipes/starter.sh

demo-model: .venv/installed
	.venv/bin/python recipes/demo.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable '.[dev]'
	@touch $@

.venv-demo/installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install --quiet --editable '.[station]'
	@touch $@

# JetPack's TensorRT and OpenCV are system packages.
.venv-gpu/installed: pyproject.toml
	$(PYTHON) -m venv --system-site-packages .venv-gpu
	.venv-gpu/bin/pip install --quiet --editable '.[jetson]'
	.venv-gpu/bin/pip install --quiet --ignore-installed pytest
	@touch $@

# Ultralytics is AGPL and overwrites our OpenCV, so it gets its own environment, with ours put back.
.venv-bench/installed: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet --editable '.[openvino,mavlink]' --requirement benchmarks/requirements.txt
	.venv-bench/bin/pip install --quiet --force-reinstall --no-deps opencv-python-headless
	@touch $@
