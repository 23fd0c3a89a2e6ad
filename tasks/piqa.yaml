name: piqa
version: 1
kind: choice
description: The PIQA validation set, with lm-eval's prompt.
licence: AFL-3.0
citation: "Bisk et al. (2020), PIQA: Reasoning about Physical Commonsense in Natural Language. arXiv:1911.11641"
dataset:
  reader: aligned
  files:
    questions:
      path: piqa/valid.jsonl
      url: https://raw.githubusercontent.com/ybisk/ybisk.github.io/21edab439af693b961be2f069e8690a88d3b4e37/piqa/data/valid.jsonl
      sha256: 93503cc97c679e459b065c3d13e848282e44b2a25213985bed3e5d458abef72d
    label:
      path: piqa/valid-labels.lst
      url: https://raw.githubusercontent.com/ybisk/ybisk.github.io/21edab439af693b961be2f069e8690a88d3b4e37/piqa/data/valid-labels.lst
      sha256: b4192dc3a2a0363d9d60ccf79800cbbe2f32ebb17726efdde6970e0b8131bceb
prompt: "Question: {{ goal }}\nAnswer:"
choices: ["{{ sol1 }}", "{{ sol2 }}"]
answer: "{{ label | int }}"
metrics: [accuracy]
score: accuracy_norm
