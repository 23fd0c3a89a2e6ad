name: kobest_sentineg
version: 1
kind: choice
description: KoBEST's SentiNeg, the sentiment of a review with a negation, from the makers' test file, with lm-eval's prompt.
licence: CC-BY-SA-4.0 (unconfirmed)
citation: "Kim et al. (2022), KoBEST: Korean Balanced Evaluation of Significant Tasks. arXiv:2204.04541"
dataset:
  path: kobest/sentineg_test.tsv
  url: https://raw.githubusercontent.com/SKT-LSL/KoBEST_datarepo/2956e24d8d5de8bad263432480f740d0e2eeee43/v1.0/SentiNeg/test.tsv
  sha256: 7bec3d31ccebee0db4cfcedc7205cfd7d21603ecaec5327ce4a74eff54d0007d
id: "{{ ID }}"
prompt: "문장: {{ Text }} 긍부정:"
choices: [부정, 긍정]
answer: "{{ Label | int }}"
metrics: [macro_f1, accuracy]
