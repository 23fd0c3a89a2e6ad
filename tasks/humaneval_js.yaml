name: humaneval_js
version: 1
kind: generate
description: HumanEval-X in JavaScript. An output may continue the prompt, or give the whole function in a fenced block.
licence: Apache-2.0
citation: "Zheng et al. (2023), CodeGeeX. arXiv:2303.17568"
dataset:
  path: humaneval_x/humaneval_js.jsonl.gz
  url: https://raw.githubusercontent.com/THUDM/CodeGeeX/2838420b7b4492cf3d16bce5320e26e65960c9e2/codegeex/benchmark/humaneval-x/js/data/humaneval_js.jsonl.gz
  sha256: fe5d467f2c1a027b3f6f18d3729aca01f6458c1de2e2d1292a019c5aa9bed424
id: "{{ task_id }}"
prompt: "{{ prompt }}"
generation:
  max_tokens: 512
  stop: ["\nconsole.log"]
chat:
  prompt: "Complete this JavaScript function. Reply with the whole function in one code block.\n\n```javascript\n{{ prompt | trim }}\n```"
  generation: {max_tokens: 1024}
language: javascript
extract: code
program: "{{ prompt }}{{ output }}"
tests: "{{ test }}"
metrics:
  - {name: pass_at_k, timeout: 10}
