name: mmlu_pro
version: 1
kind: generate
description: MMLU-Pro by chain of thought. A base model gets the makers' prompt and five shots, and a chat model no shots.
licence: MIT (unconfirmed)
citation: "Wang et al. (2024), MMLU-Pro. arXiv:2406.01574"
dataset: &test
  hub: TIGER-Lab/MMLU-Pro
  split: test
  revision: b189ec765aa7ed75c8acfea42df31fdae71f97be
id: "{{ question_id }}"
group: "{{ category }}"
instruction: >+
  The following are multiple choice questions (with answers) about {{ category }}. Think step by step and then finish
  your answer with "the answer is (X)" where X is the correct letter choice.

prompt: |-
  Question:
  {{ question }}
  Options:
  {% for letter, option in zip('ABCDEFGHIJ', options | reject('eq', 'N/A')) %}{{ letter }}. {{ option }}
  {% endfor %}Answer: Let's think step by step.
references: "{{ answer }}"
fewshot:
  count: 5
  same_group: true
  answer: "{{ cot_content.removeprefix(\"A: Let's think step by step.\") | trim }}"
  dataset: {<<: *test, split: validation}
generation:
  max_tokens: 2048
  stop: ["Question:"]
chat:
  fewshot: null
  generation: {max_tokens: 2048}
extract: letter
metrics: [exact_match]
