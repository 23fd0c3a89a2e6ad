name: demo_code
kind: generate
description: Short Python functions. Model-written for this project.
licence: MIT
dataset: code.jsonl
id: "{{ name }}"
# No final line break: many tokenisers join it to the next line's indent, so alone it signals the function's end.
prompt: "def {{ name }}({{ parameters }}):\n    \"\"\"{{ purpose }}\"\"\""
generation:
  max_tokens: 64
  stop: ["\nclass", "\ndef", "\n#", "\nif", "\nprint", "\n\n\n"]
extract: code
program: "def {{ name }}({{ parameters }}):\n    \"\"\"{{ purpose }}\"\"\"\n{{ output }}"
tests: "{{ tests | join('\n') }}"
entry_point: "{{ name }}"
metrics: [pass_at_k]
