name: phrases
kind: generate
dataset:
  path: phrases.jsonl
prompt: 'German: {{ de }}

  English:'
references: '{{ en }}'
metrics:
- bleu
- chrf
