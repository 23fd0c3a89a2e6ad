name: storyer_pairs
version: 1
kind: preferences
description: 1,000 pairs of Reddit stories for one prompt, of which the first got far more votes. The authors' sample.
licence: None is stated
citation: Chen et al. (2022), StoryER
dataset:
  reader: pickled_rows
  path: storyer/train_rank_data_small.pkl
  url: https://raw.githubusercontent.com/sairin1202/StoryER/0f59b7f04d4b37b05bdd8ff68d6728d6d97c35a3/data/train_rank_data_small.pkl
  sha256: a99e18a11b5e8e798ad1f512a1038f5d8104dddad76196ccaec344c59b081419
source: "{{ item[0] }}"
output: ["{{ item[1] }}", "{{ item[2] }}"]
human: "0"
