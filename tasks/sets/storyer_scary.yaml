name: storyer_scary
version: 1
kind: ratings
description: 200 scary stories, scored by how readers ranked them.
licence: None is stated
citation: Chen et al. (2022), StoryER
dataset:
  reader: pickled_rows
  path: storyer/scary_story_correlation.pkl
  url: https://raw.githubusercontent.com/sairin1202/StoryER/0f59b7f04d4b37b05bdd8ff68d6728d6d97c35a3/data/scary_story_correlation.pkl
  sha256: f774b53e04a0d6053a7e85cdc7f131de28455eb2a54783564f526363fe1b1388
output: "{{ item[0] }}"
human:
  preference: "{{ item[1] }}"
