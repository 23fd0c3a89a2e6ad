name: arc_easy
version: 1
kind: choice
description: >-
  The ARC-Easy test set, from MosaicML's copy, with lm-eval's prompt. The copy is not quite AI2's set, which is
  `arc_easy_ai2`: see docs/suites.md.
licence: CC-BY-SA-4.0 (unconfirmed for this copy)
citation: "Clark et al. (2018), Think you have Solved Question Answering? arXiv:1803.05457"
dataset:
  path: arc/arc_easy_test.jsonl
  url: https://raw.githubusercontent.com/mosaicml/llm-foundry/8c8dd48f72168c5d51e2f7b151595892a8fba43d/scripts/eval/local_data/world_knowledge/arc_easy.jsonl
  sha256: d2d12e59543acf9a5ef6079634a72b30215e36c2fd4236fff3bc855d287b87f5
prompt: "{{ query }}\nAnswer:"
choices: "{{ choices }}"
answer: "{{ gold }}"
metrics: [accuracy]
score: accuracy_norm
