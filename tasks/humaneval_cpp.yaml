name: humaneval_cpp
version: 1
kind: generate
description: HumanEval-X in C++. An output may continue the prompt, or give the whole function in a fenced block.
licence: Apache-2.0
citation: "Zheng et al. (2023), CodeGeeX. arXiv:2303.17568"
dataset:
  path: humaneval_x/humaneval_cpp.jsonl.gz
  url: https://raw.githubusercontent.com/THUDM/CodeGeeX/2838420b7b4492cf3d16bce5320e26e65960c9e2/codegeex/benchmark/humaneval-x/cpp/data/humaneval_cpp.jsonl.gz
  sha256: dcf2e280a1e91bbc3c5f90edb41397e8a9ac1ccc9f5d2b70082f0b0fbfb6dbb0
id: "{{ task_id }}"
prompt: "{{ prompt }}"
generation:
  max_tokens: 512
  stop: ["\nint main"]
chat:
  prompt: "Complete this C++ function. Reply with the whole function in one code block.\n\n```cpp\n{{ prompt | trim }}\n```"
  generation: {max_tokens: 1024}
language: cpp
extract: code
# The makers' grader adds these headers.
program: |-
  {% for header in "stdlib.h algorithm math.h stdio.h vector string climits cstring iostream".split() %}#include<{{ header }}>
  {% endfor %}{{ prompt }}{{ output }}
tests: "{{ test }}"
metrics:
  - {name: pass_at_k, timeout: 10}
