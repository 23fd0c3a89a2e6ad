name: storyer_comments
version: 1
kind: likelihood
description: Crowd workers' 303 ratings and comments on aspects of 100 Reddit stories. The authors' sample.
licence: None is stated
citation: Chen et al. (2022), StoryER
dataset:
  reader: storyer_comments
  path: storyer/train_rate_reason_data_small.json
  url: https://raw.githubusercontent.com/sairin1202/StoryER/0f59b7f04d4b37b05bdd8ff68d6728d6d97c35a3/data/train_rate_reason_data_small.json
  sha256: 363a5b90581b8cfdccbea1e0712e625403ea8e2ed70dbc6fb6a8fdbe430ac062
text: "{{ text }}"
