name: llmbar_adversarial
version: 1
kind: preferences
description: LLMBar's 319 adversarial pairs.
licence: MIT
citation: Zeng et al. (2024), Evaluating Large Language Models at Evaluating Instruction Following
dataset:
  reader: stacked
  files:
    neighbor:
      path: llmbar/adversarial_neighbor.json
      url: https://raw.githubusercontent.com/princeton-nlp/LLMBar/900616bff90b6c6c8e1681f7d079250637c55992/Dataset/LLMBar/Adversarial/Neighbor/dataset.json
      sha256: 6712c7eda6342602e0bc7c06c282fa95e2110d4e741a284026a62d937f9780a0
    gptinst:
      path: llmbar/adversarial_gptinst.json
      url: https://raw.githubusercontent.com/princeton-nlp/LLMBar/900616bff90b6c6c8e1681f7d079250637c55992/Dataset/LLMBar/Adversarial/GPTInst/dataset.json
      sha256: 1002425f73c2cf54b6e6de99bce3f6c60fa2a17d13194772e37d7481c1351d42
    gptout:
      path: llmbar/adversarial_gptout.json
      url: https://raw.githubusercontent.com/princeton-nlp/LLMBar/900616bff90b6c6c8e1681f7d079250637c55992/Dataset/LLMBar/Adversarial/GPTOut/dataset.json
      sha256: 1ff56e520d7607750a9866a3be0f5b850392ca4477a1f69d80f32bd3e310f561
    manual:
      path: llmbar/adversarial_manual.json
      url: https://raw.githubusercontent.com/princeton-nlp/LLMBar/900616bff90b6c6c8e1681f7d079250637c55992/Dataset/LLMBar/Adversarial/Manual/dataset.json
      sha256: 0d9598769a39cdbbd265778c37e49939d41d5f76dcfb17bd75dcfa07516d3837
source: "{{ row.input }}"
output: ["{{ output_1 }}", "{{ output_2 }}"]
human: "{{ label - 1 }}"
