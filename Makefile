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
	python3 start.py train $(DATA)/labelled/semeval-train.csv --extra $(DATA)/labelled/tse-train.csv=0.5 \
		--extra $(DATA)/labelled/goemotions.csv=0.2 --extra models/trainer/data/everyday-posts.tsv=3 \
		--vectors --bias neutral=0.1 --holdout 0 -o models/default.model
