name: manplts_negatives
version: 1
kind: ratings
description: ROC stories (1), each with three that the authors generated from a spoilt plot and filtered (0).
licence: Apache-2.0 for the authors' repository; ROCStories has its own terms
citation: Ghazarian et al. (2021), Plot-guided Adversarial Example Construction
dataset:
  reader: manplts_negatives
  files:
    valid:
      path: manplts/AF_ManPlts_valid.tsv.zip
      url: https://raw.githubusercontent.com/PlusLabNLP/Plot-guided-Coherence-Evaluation/7dfad677a26b3b1f0d041bd3d81d420aee76ac64/Data/ROC/ROC_Eval/adv_ManPlts/AF_ManPlts_valid.tsv.zip
      sha256: b5ca25ba88d9af731ec0f1c9b1a6f258bbef3bc8d527fc698ba464b50ab23c53
    test:
      path: manplts/AF_ManPlts_test.tsv.zip
      url: https://raw.githubusercontent.com/PlusLabNLP/Plot-guided-Coherence-Evaluation/7dfad677a26b3b1f0d041bd3d81d420aee76ac64/Data/ROC/ROC_Eval/adv_ManPlts/AF_ManPlts_test.tsv.zip
      sha256: 642472d410a466069d99e707f26242cd06a06920473e57c32238ce5d130e9156
input: "{{ original }}"
output: "{{ story }}"
human: "{{ label }}"
