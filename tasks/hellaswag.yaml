name: hellaswag
version: 1
kind: choice
description: The HellaSwag validation set, with WikiHow's bracketed markers removed as lm-eval removes them.
licence: MIT
citation: "Zellers et al. (2019), HellaSwag. arXiv:1905.07830"
dataset:
  hub: Rowan/hellaswag
  split: validation
  revision: 218ec52e09a7e7462a5400043bb9a69a41d06b76
prompt: >-
  {{ (activity_label ~ ": " ~ ctx_a ~ " " ~ ctx_b.capitalize())
  | trim | replace(" [title]", ". ") | regex_replace("\\[.*?\\]", "") | replace("  ", " ") }}
choices: >-
  {{ endings
  | map("trim") | map("replace", " [title]", ". ") | map("regex_replace", "\\[.*?\\]", "") | map("replace", "  ", " ") }}
answer: "{{ label | int }}"
metrics: [accuracy]
score: accuracy_norm
