DATA ?= ../shared/data
RUN ?= python3 start.py

.PHONY: demo test lint ci bench model

demo:
	python3 start.py run sample -o results.csv

test lint:
	python3 start.py $@

ci:
	bash .ci/run

bench:
	python3 start.py bench --data $(DATA)

model:
	mkdir -p build
	$(RUN) lessons $(DATA)/taught/posts.csv.bz2 tests/unit/models/cases/hard.jsonl > build/lessons.csv
	$(RUN) train $(DATA)/taught/posts.csv.bz2 $(DATA)/taught/toward.csv.bz2 build/lessons.csv \
		--algorithm network --vectors --epochs 6 --bias neutral=0.3 --holdout 0 -o models/default.model
