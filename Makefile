DATA ?= ../shared/data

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
	python3 start.py train $(DATA)/labelled/semeval-train.csv --holdout 0 -o models/default.model
