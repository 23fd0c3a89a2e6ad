name: stories_short
version: 1
kind: generate
description: Short stories from their first sentence. 500 of a part of ROCStories that the story metrics were not trained on.
licence: Apache-2.0 for this copy's repository; ROCStories has its own terms
citation: "Mostafazadeh et al. (2016), A Corpus and Cloze Evaluation for Deeper Understanding of Commonsense Stories"
dataset:
  path: rocstories/Rocstories_LM_dev.zip
  url: https://raw.githubusercontent.com/PlusLabNLP/Plot-guided-Coherence-Evaluation/7dfad677a26b3b1f0d041bd3d81d420aee76ac64/Data/ROC/ROC_LM/Rocstories_dev.zip
  sha256: 68163368eabd7b9533dcaa7f511243003782ac2a9e27a9310fe0d8f9eb8cfba0
  reader: rocstories
  where: "{{ number < 500 }}"
prompt: "{{ sentences[0] | capitalize | replace(' .', '.') | replace(' ,', ',') }}"
source: "{{ sentences[0] }}"
references: "{{ sentences[1:] | join(' ') }}"
generation: {max_tokens: 64, temperature: 0.8, top_k: 50}
chat:
  prompt: "Continue this story in four short sentences. Reply with those alone.\n\n{{ sentences[0] }}"
  generation: {max_tokens: 128}
metrics: [union, manplts, {name: storyer, aspects: []}]
score: union
