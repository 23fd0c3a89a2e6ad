name: mt_bench_pairs
version: 1
kind: preferences
description: >-
  200 MT-Bench pairs without ties, as sampled by LLMBar's authors. `gpt4` holds GPT-4's verdicts, from them.
licence: MIT for this copy's repository
citation: Zheng et al. (2023), Judging LLM-as-a-Judge with MT-Bench and Chatbot Arena
dataset:
  path: mt_bench_pairs/gpt4_vanilla_norules_result.json
  url: https://raw.githubusercontent.com/princeton-nlp/LLMBar/900616bff90b6c6c8e1681f7d079250637c55992/Dataset/Processed/MT-Bench/evaluators/GPT-4/Vanilla_NoRules/result.json
  sha256: fdd926eaa67b74ee4e5b30e962358e47a602a3f4a7e1af27dd7d1b5013fb7f67
source: "{{ row.input }}"
output: ["{{ output_1 }}", "{{ output_2 }}"]
human: "{{ label - 1 }}"
columns:
  gpt4:  # In how many of the two orders it chose each output.
    - "{{ results[0].values() | selectattr('winner', 'eq', '1') | list | length }}"
    - "{{ results[0].values() | selectattr('winner', 'eq', '2') | list | length }}"
