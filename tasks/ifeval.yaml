name: ifeval
version: 1
kind: generate
description: IFEval's 541 prompts as they are, with lm-eval's limit of tokens.
licence: Apache-2.0
citation: "Zhou et al. (2023), Instruction-Following Evaluation for Large Language Models. arXiv:2311.07911"
dataset:
  path: ifeval/input_data.jsonl
  url: https://raw.githubusercontent.com/google-research/google-research/26d8ccdab6fec61b5c83ad6327ea8bda9e580288/instruction_following_eval/data/input_data.jsonl
  sha256: 67ffeee0fcb87c317c5b08a2de85557b4a7e96ada6178aa645b4954fe4b53d49
id: "{{ key }}"
prompt: "{{ prompt }}"
generation:
  max_tokens: 1280
metrics: [ifeval]
