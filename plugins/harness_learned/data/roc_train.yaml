name: roc_train
version: 1
kind: likelihood
description: Five-sentence stories. MANPLTS's training part of ROCStories, lower-cased and tokenised.
licence: Apache-2.0 for this copy's repository; ROCStories has its own terms
citation: "Mostafazadeh et al. (2016), A Corpus and Cloze Evaluation for Deeper Understanding of Commonsense Stories"
dataset:
  reader: rocstories
  path: rocstories/Rocstories_train.zip
  url: https://raw.githubusercontent.com/PlusLabNLP/Plot-guided-Coherence-Evaluation/7dfad677a26b3b1f0d041bd3d81d420aee76ac64/Data/ROC/ROC_Eval/Rocstories_train.zip
  sha256: d9249e2aafee233e7258229a63bc9074e519f8d3ee0bab94c6b6b4f1b774f046
text: "{{ sentences | join(' ') }}"
