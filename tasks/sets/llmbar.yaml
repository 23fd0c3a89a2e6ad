name: llmbar
version: 1
kind: preferences
description: LLMBar's 100 natural pairs. `gpt4` holds GPT-4's verdicts, from its authors.
licence: MIT
citation: Zeng et al. (2024), Evaluating Large Language Models at Evaluating Instruction Following
dataset:
  path: llmbar/natural_gpt4_vanilla_result.json
  url: https://raw.githubusercontent.com/princeton-nlp/LLMBar/900616bff90b6c6c8e1681f7d079250637c55992/Dataset/LLMBar/Natural/evaluators/GPT-4/Vanilla/result.json
  sha256: 4e3f72a6490e2cbac3243c0a144105a1b1c34baec2a82964bf181e9bbf8d5b4b
source: "{{ row.input }}"
output: ["{{ output_1 }}", "{{ output_2 }}"]
human: "{{ label - 1 }}"
columns:
  gpt4:  # In how many of the two orders it chose each output.
    - "{{ results[0].values() | selectattr('winner', 'eq', '1') | list | length }}"
    - "{{ results[0].values() | selectattr('winner', 'eq', '2') | list | length }}"
