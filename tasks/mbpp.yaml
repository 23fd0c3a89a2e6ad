name: mbpp
version: 1
kind: generate
description: The 500 test problems of MBPP, from DeepSeek's copy, with lm-eval's prompt and three shots.
licence: CC-BY-4.0 (unconfirmed for this copy)
citation: "Austin et al. (2021), Program Synthesis with Large Language Models. arXiv:2108.07732"
dataset:
  path: mbpp/mbpp.jsonl
  url: https://raw.githubusercontent.com/deepseek-ai/DeepSeek-Coder/2f9fd85927c669dae3c0fbb2d607274023af243e/Evaluation/MBPP/data/mbpp.jsonl
  sha256: ccf64ceae9c5403bf50a044cb6d505bfd2a2963ee58338ba268fd65beab92a9f
  where: "{{ 11 <= task_id <= 510 }}"
id: "{{ task_id }}"
prompt: |
  You are an expert Python programmer, and here is your task: {{ text }} Your code should pass these tests:

  {{ test_list[:3] | join("\n") }}
  [BEGIN]
delimiter: ""
fewshot:
  count: 3
  answer: "{{ code }}\n[DONE]"
  dataset:
    path: mbpp/mbpp.jsonl
    url: https://raw.githubusercontent.com/deepseek-ai/DeepSeek-Coder/2f9fd85927c669dae3c0fbb2d607274023af243e/Evaluation/MBPP/data/mbpp.jsonl
    sha256: ccf64ceae9c5403bf50a044cb6d505bfd2a2963ee58338ba268fd65beab92a9f
    where: "{{ task_id in [2, 3, 4] }}"
generation:
  max_tokens: 256
  stop: ["[DONE]"]
chat:
  prompt: |-
    {{ text }} Reply with Python in one code block. It must pass these tests:

    {{ test_list[:3] | join("\n") }}
  fewshot: null
  generation: {max_tokens: 1024}
extract: code
program: "{{ output }}"
tests: "{{ test_setup_code }}\n{{ test_list | join('\n') }}"
metrics:
  - {name: pass_at_k, timeout: 10}
