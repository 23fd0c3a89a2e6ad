name: rated
description: Model-written and model-labelled for this test.
dataset: rated.jsonl
output: "{{ output }}"
references: "{{ gold }}"
human: "{{ rating }}"
