name: arc_easy
version: 2
kind: choice
description: The ARC-Easy test set, from AI2's own evaluation files, with lm-eval's prompt.
licence: CC-BY-SA-4.0 (unconfirmed for this copy)
citation: "Clark et al. (2018), Think you have Solved Question Answering? arXiv:1803.05457"
dataset:
  path: arc_ai2/arc_easy_test_requests.jsonl.gz
  url: https://raw.githubusercontent.com/allenai/OLMo-in-loop-evals/a0366ed14d7c90547243cbe4c28f5b7d0f291736/src/olmo_eval/oe_eval_tasks/arc_easy/test_rc_5shot/requests.jsonl.gz
  sha256: c964881d2bb2ae8d9612c81ed6c5aecc402aa31e498af87f61bde503cc8224dc
  reader: olmo_requests
prompt: "{{ query }}"
choices: "{{ choices }}"
answer: "{{ gold }}"
metrics: [accuracy]
score: accuracy_norm
