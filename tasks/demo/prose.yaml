name: demo_prose
kind: likelihood
description: Short paragraphs. Model-written for this project.
licence: MIT
dataset: prose.txt
text: "{{ text }}"
metrics: [perplexity]
