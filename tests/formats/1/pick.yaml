name: pick
kind: choice
dataset:
  path: pick.jsonl
prompt: '{{ q }}'
metrics:
- accuracy
choices: '{{ options }}'
answer: '{{ gold }}'
