name: demo_code
kind: generate
description: Short Python functions. Model-written for this project.
licence: MIT
dataset: code.jsonl
id: "{{ name }}"
prompt: "def {{ name }}({{ parameters }}):\n    \"\"\"{{ purpose }}\"\"\"\n"
generation:
  max_tokens: 64
  stop: ["\nclass", "\ndef", "\n#", "\nif", "\nprint", "\n\n\n"]
extract: code
program: "def {{ name }}({{ parameters }}):\n    \"\"\"{{ purpose }}\"\"\"\n{{ output }}"
tests: "{{ tests | join('\n') }}"
entry_point: "{{ name }}"
metrics: [pass_at_k]
