name: humaneval
version: 1
kind: generate
description: HumanEval with lm-eval's prompt and stops. An output may be a function's body or a fenced block.
licence: MIT
citation: "Chen et al. (2021), Evaluating Large Language Models Trained on Code. arXiv:2107.03374"
dataset:
  path: humaneval/HumanEval.jsonl.gz
  url: https://raw.githubusercontent.com/openai/human-eval/6d43fb980f9fee3c892a914eda09951f772ad10d/data/HumanEval.jsonl.gz
  sha256: b796127e635a67f93fb35c04f4cb03cf06f38c8072ee7cee8833d7bee06979ef
id: "{{ task_id }}"
prompt: "{{ prompt }}"
generation:
  max_tokens: 512
  stop: ["\nclass", "\ndef", "\n#", "\nif", "\nprint"]
chat:
  prompt: "Complete this Python function. Reply with the whole function in one code block.\n\n```python\n{{ prompt | trim }}\n```"
  generation: {max_tokens: 1024}
extract: code
program: "{{ prompt }}{{ output }}"
tests: "{{ test }}\ncheck({{ entry_point }})"
entry_point: "{{ entry_point }}"
metrics: [pass_at_k]
