name: gpqa_diamond
version: 1
kind: choice
description: GPQA's 198 hardest questions, by chain of thought and with no shots. The set is gated.
licence: CC-BY-4.0 (unconfirmed). Its makers ask that its questions not be posted
citation: "Rein et al. (2023), GPQA: A Graduate-Level Google-Proof Q&A Benchmark. arXiv:2311.12022"
dataset:
  hub: Idavidrein/gpqa
  config: gpqa_diamond
  split: train
  revision: 633f5ee89ab8ad4522a9f850766b73f62147ffdd
group: "{{ row.get('High-level domain', 'all') }}"
instruction: "Think step by step before you answer.\n\n"
prompt: "Question: {{ Question | trim }}"
choices:
  - "{{ row['Correct Answer'] }}"
  - "{{ row['Incorrect Answer 1'] }}"
  - "{{ row['Incorrect Answer 2'] }}"
  - "{{ row['Incorrect Answer 3'] }}"
answer: 0
shuffle_choices: true
answer_by: letter
generation:
  max_tokens: 2048
  stop: ["\nQuestion:"]
chat:
  generation: {max_tokens: 2048}
metrics: [accuracy]
