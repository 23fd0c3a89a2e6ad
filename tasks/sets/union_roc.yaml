name: union_roc
version: 1
kind: ratings
description: Five-sentence stories with seven yes-or-no ratings each. `union` holds the authors' own scores.
licence: None is stated
citation: Guan and Huang (2020), UNION
dataset:
  reader: union_stories
  files:
    stories:
      path: union/roc_ant_data.txt
      url: https://raw.githubusercontent.com/thu-coai/UNION/b43a6db9cdeec85f867a3a3b8671da53c99a1b99/Data/ROCStories/ant_data/ant_data.txt
      sha256: cb586843d8ddde0f40081a3e1416787f181dc814e5167541fece94789d7151ac
    references:
      path: union/roc_reference.txt
      url: https://raw.githubusercontent.com/thu-coai/UNION/b43a6db9cdeec85f867a3a3b8671da53c99a1b99/Data/ROCStories/ant_data/reference.txt
      sha256: 92a976854711f860199fa71d3a9ef42802adbdaca4730158e4b64a2bc598772e
    union:
      path: union/roc_score_union.txt
      url: https://raw.githubusercontent.com/thu-coai/UNION/b43a6db9cdeec85f867a3a3b8671da53c99a1b99/Data/ROCStories/metric_output/union.txt
      sha256: d6ef953b187bae6ddbfdce2f26b3d8e73daa829377d6317ea3e96b76388c71e6
references: "{{ reference }}"
output: "{{ story }}"
human: "{{ ratings }}"
coefficient: pearson
