name: sums
kind: generate
dataset:
  path: sums.jsonl
prompt: '{{ a }} + {{ b }} ='
references: '{{ sum }}'
metrics:
- numeric_match
group: '{{ level }}'
extract: last_number
