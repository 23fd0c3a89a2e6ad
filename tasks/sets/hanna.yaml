name: hanna
version: 1
kind: ratings
description: Crowd ratings of ten systems' stories for 96 writing prompts.
licence: MIT
citation: Chhun et al. (2022), Of Human Criteria and Automatic Metrics
dataset:
  reader: hanna
  files:
    scores:
      path: hanna/hanna_metric_scores_llm.csv
      url: https://raw.githubusercontent.com/dig-team/hanna-benchmark-asg/282f27536a5d05ad4ce14298abcd70c45668fed2/hanna_metric_scores_llm.csv
      sha256: d0ce43f9b5cc12894f8b7bf3f7b4da06d19cdbea2c989dd3f173f2240dfee26d
    stories:
      path: hanna/hanna_stories.pkl
      url: https://raw.githubusercontent.com/flyingdoubleG/MARP/eb0fe1856887dae4d1f8746bb54dcc99e24568b1/data/hanna_data.pkl
      sha256: 5120663a6ed07aeae2376eb969c06efb113cece6ba9650155da3d25ce5ac843b
system: "{{ system }}"
source: "{{ prompt }}"
references: "{{ reference }}"
output: "{{ story }}"
human:
  relevance: "{{ Relevance }}"
  coherence: "{{ Coherence }}"
  empathy: "{{ Empathy }}"
  surprise: "{{ Surprise }}"
  engagement: "{{ Engagement }}"
  complexity: "{{ Complexity }}"
coefficient: kendall
