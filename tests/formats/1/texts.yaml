name: texts
kind: likelihood
dataset:
  path: texts.jsonl
metrics:
- perplexity
text: '{{ text }}'
