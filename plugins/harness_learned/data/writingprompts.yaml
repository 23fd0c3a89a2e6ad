name: writingprompts
version: 1
kind: likelihood
description: Long stories from Reddit, tokenised. MANPLTS's validation part of WritingPrompts.
licence: Apache-2.0 for this copy's repository; the stories are their writers' posts
citation: Fan et al. (2018), Hierarchical Neural Story Generation
dataset:
  reader: zipped_lines
  path: writingprompts/WP_valid.target.zip
  url: https://raw.githubusercontent.com/PlusLabNLP/Plot-guided-Coherence-Evaluation/7dfad677a26b3b1f0d041bd3d81d420aee76ac64/Data/WP/WP_Eval/WP_valid.target.zip
  sha256: 3d5e8c4641563c2f74c7f17f214b64b6835ac3d750fc79728f166f3a0a7f9c72
text: "{{ text | replace('</s>', '') }}"
