name: arc_easy_ai2
version: 1
kind: choice
description: The ARC-Easy test set as AI2 publishes it on the hub, with lm-eval's prompt.
licence: CC-BY-SA-4.0
citation: "Clark et al. (2018), Think you have Solved Question Answering? arXiv:1803.05457"
dataset:
  hub: allenai/ai2_arc
  config: ARC-Easy
  split: test
  revision: 210d026faf9955653af8916fad021475a3f00453
prompt: "Question: {{ question }}\nAnswer:"
choices: "{{ choices.text }}"
answer: "{{ choices.label.index(answerKey) }}"
metrics: [accuracy]
score: accuracy_norm
