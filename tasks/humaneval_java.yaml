name: humaneval_java
version: 1
kind: generate
description: HumanEval-X in Java. An output may continue the prompt, or give the whole class in a fenced block.
licence: Apache-2.0
citation: "Zheng et al. (2023), CodeGeeX. arXiv:2303.17568"
dataset:
  path: humaneval_x/humaneval_java.jsonl.gz
  url: https://raw.githubusercontent.com/THUDM/CodeGeeX/2838420b7b4492cf3d16bce5320e26e65960c9e2/codegeex/benchmark/humaneval-x/java/data/humaneval_java.jsonl.gz
  sha256: 276f36db2eb7aeb864f36a19a2f4e1bb2460fb6e22ff100f0b5bedabe3799967
id: "{{ task_id }}"
prompt: "{{ prompt }}"
generation:
  max_tokens: 512
  stop: ["\npublic class"]
chat:
  prompt: "Complete this Java class. Reply with the whole class in one code block.\n\n```java\n{{ prompt | trim }}\n```"
  generation: {max_tokens: 1024}
language: java
extract: code
program: "{{ prompt }}{{ output }}"
tests: "{{ test }}"
metrics:
  - {name: pass_at_k, timeout: 10}
