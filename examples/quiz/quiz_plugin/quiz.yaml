name: quiz
version: 1
kind: generate
dataset: {path: cards.txt, reader: quiz_cards}
prompt: "{{ question }}"
references: "{{ answers }}"
generation: {max_tokens: 16}
metrics: [mentions]
