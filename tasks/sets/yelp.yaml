name: yelp
version: 1
kind: ratings
description: >-
  Ratings of how well a review keeps its content when its sentiment is reversed. The input serves as the reference.
licence: MIT for this copy's repository
citation: Mir et al. (2019), Evaluating Style Transfer for Text
dataset:
  path: yelp/yelp.json
  url: https://raw.githubusercontent.com/tanyuqian/ctc-gen-eval/d5851e6e58ee5ef2ff6ee0675ef7174a957d50ec/train/data/yelp.json
  sha256: 83fea2b0e0dafffa71d53ddafe09e33253ecd789a68705126593060111722fe7
system: "{{ model }}"
source: "{{ input_sent }}"
references: "{{ input_sent }}"
output: "{{ output_sent }}"
human:
  preservation: "{{ preservation }}"
coefficient: pearson
