name: union_wp
version: 1
kind: ratings
description: Long stories with seven yes-or-no ratings each. `union` holds the authors' own scores.
licence: None is stated
citation: Guan and Huang (2020), UNION
dataset:
  reader: union_stories
  files:
    stories:
      path: union/wp_ant_data.txt
      url: https://raw.githubusercontent.com/thu-coai/UNION/b43a6db9cdeec85f867a3a3b8671da53c99a1b99/Data/WritingPrompts/ant_data/ant_data.txt
      sha256: 0549ac0e6ae999d8a2cc512abba4697f683740f9fe9f205f2f9ca698ec337a65
    references:
      path: union/wp_reference.txt
      url: https://raw.githubusercontent.com/thu-coai/UNION/b43a6db9cdeec85f867a3a3b8671da53c99a1b99/Data/WritingPrompts/ant_data/reference.txt
      sha256: 063c84028d8411038ea6b9ac4d09a072fd8786dd5ff29ea1b0a474d827b906fd
    union:
      path: union/wp_score_union.txt
      url: https://raw.githubusercontent.com/thu-coai/UNION/b43a6db9cdeec85f867a3a3b8671da53c99a1b99/Data/WritingPrompts/metric_output/union.txt
      sha256: 7a9716e6ac9b33933af856c5c9d225826eded301577d6ddca2719ae669606b0f
references: "{{ reference }}"
output: "{{ story }}"
human: "{{ ratings }}"
coefficient: pearson
