name: arc_challenge
version: 1
kind: choice
description: >-
  The ARC-Challenge test set, from MosaicML's copy, with lm-eval's prompt. The copy is not quite AI2's set, which is
  `arc_challenge_ai2`: see docs/suites.md.
licence: CC-BY-SA-4.0 (unconfirmed for this copy)
citation: "Clark et al. (2018), Think you have Solved Question Answering? arXiv:1803.05457"
dataset:
  path: arc/arc_challenge_test.jsonl
  url: https://raw.githubusercontent.com/mosaicml/llm-foundry/8c8dd48f72168c5d51e2f7b151595892a8fba43d/scripts/eval/local_data/world_knowledge/arc_challenge.jsonl
  sha256: 1ae3aeedf1951d881cbd5c2e3a31e78a1993d251479afbe4cb413b6707244636
prompt: "{{ query }}\nAnswer:"
choices: "{{ choices }}"
answer: "{{ gold }}"
metrics: [accuracy]
score: accuracy_norm
