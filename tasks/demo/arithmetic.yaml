name: demo_arithmetic
kind: generate
description: Small sums in words. Model-written and model-labelled for this project.
licence: MIT
dataset: arithmetic.csv
prompt: "Question: {{ question }}\nAnswer:"
references: "{{ result }}"
fewshot:
  count: 3
  answer: "{{ working }} = {{ result }}"
generation:
  max_tokens: 24
  stop: ["\n"]
extract: last_number
metrics: [numeric_match]
