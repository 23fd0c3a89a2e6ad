name: rocstories
version: 1
kind: generate
description: A story's last four sentences from its first. MANPLTS's test part of ROCStories, lower-cased and tokenised.
licence: Apache-2.0 for this copy's repository; ROCStories has its own terms
citation: "Mostafazadeh et al. (2016), A Corpus and Cloze Evaluation for Deeper Understanding of Commonsense Stories"
dataset:
  path: rocstories/Rocstories_test.zip
  url: https://raw.githubusercontent.com/PlusLabNLP/Plot-guided-Coherence-Evaluation/7dfad677a26b3b1f0d041bd3d81d420aee76ac64/Data/ROC/ROC_Eval/Rocstories_test.zip
  sha256: 36fc8322ecbc46344dd44db7ab083e19196451c1a2c580a4f97097682ececfc0
  reader: rocstories
prompt: "{{ sentences[0] }}"
source: "{{ sentences[0] }}"
references: "{{ sentences[1:] | join(' ') }}"
generation:
  max_tokens: 64
  stop: ["\n"]
chat:
  prompt: "Continue this story in four short sentences. Reply with those alone.\n\n{{ sentences[0] }}"
  generation: {max_tokens: 128}
metrics:
  - {name: rouge, variants: [1, 2, L], stem: true}
score: rougeL
