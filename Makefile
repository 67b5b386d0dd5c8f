# make.py holds the commands, since Windows has no make.
PYTHON ?= python3

.PHONY: run test lint benchmarks
run test lint benchmarks:
	$(PYTHON) make.py $@
