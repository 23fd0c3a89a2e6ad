name: arc_challenge
version: 2
kind: choice
description: The ARC-Challenge test set, from AI2's own evaluation files, with lm-eval's prompt.
licence: CC-BY-SA-4.0 (unconfirmed for this copy)
citation: "Clark et al. (2018), Think you have Solved Question Answering? arXiv:1803.05457"
dataset:
  path: arc_ai2/arc_challenge_test_requests.jsonl.gz
  url: https://raw.githubusercontent.com/allenai/OLMo-in-loop-evals/a0366ed14d7c90547243cbe4c28f5b7d0f291736/src/olmo_eval/oe_eval_tasks/arc_challenge/test_rc_5shot/requests.jsonl.gz
  sha256: 98e001dffe5fc8fa3b6e15bbca96b1d7a55e5a797c12ff10c18ed574d54bfa57
  reader: olmo_requests
prompt: "{{ query }}"
choices: "{{ choices }}"
answer: "{{ gold }}"
metrics: [accuracy]
score: accuracy_norm
