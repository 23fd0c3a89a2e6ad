name: demo_prose
kind: likelihood
description: Short paragraphs. Model-written for this project.
licence: MIT
dataset: prose.txt
text: "{{ text }}"
metrics:
  - {name: perplexity, window: 512}  # Models compare only under one window.
score: bits_per_byte
