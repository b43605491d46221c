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

# The English network, then its other languages, then the linear model. docs/model-card.md describes the steps.
model:
	mkdir -p build
	$(RUN) lessons $(DATA)/taught/posts.csv.bz2 build
	$(RUN) train $(DATA)/taught/posts.csv.bz2 $(DATA)/taught/toward.csv.bz2 build/english.csv \
		--algorithm network --vectors --epochs 6 --bias neutral=0.3 --holdout 0 -o build/english.model
	$(RUN) languages es pt fr de it id ru ar ja --from build/english.model --posts $(DATA)/taught/posts.csv.bz2 \
		--data $(DATA)/multilingual/train --data build --data tools/languages -o models/default.model
	$(RUN) train $(DATA)/labelled/semeval-train.csv --extra $(DATA)/labelled/tse-train.csv=0.5 \
		--extra $(DATA)/labelled/goemotions.csv=0.2 --extra tools/everyday-posts.tsv=3 \
		--vectors --bias neutral=0.1 --holdout 0 -o build/bayes.model
