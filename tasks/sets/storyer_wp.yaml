name: storyer_wp
version: 1
kind: ratings
description: 200 WritingPrompts stories, scored by how readers ranked them.
licence: None is stated
citation: Chen et al. (2022), StoryER
dataset:
  reader: pickled_rows
  path: storyer/story_correlation.pkl
  url: https://raw.githubusercontent.com/sairin1202/StoryER/0f59b7f04d4b37b05bdd8ff68d6728d6d97c35a3/data/story_correlation.pkl
  sha256: e11fa4ad262c0f2feb27e8458bd65e701afde2b11d4322dddafac892ad5490fa
output: "{{ item[0] }}"
human:
  preference: "{{ item[1] }}"
