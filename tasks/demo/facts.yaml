name: demo_facts
kind: choice
description: Everyday facts. Model-written and model-labelled for this project.
licence: MIT
dataset: facts.csv
group: "{{ topic }}"
prompt: "Question: {{ question }}\nAnswer:"
choices: ["{{ a }}", "{{ b }}", "{{ c }}"]
answer: "{{ 'abc'.index(right) }}"
metrics: [accuracy]
