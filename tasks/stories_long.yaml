name: stories_long
version: 1
kind: generate
description: Stories for HANNA's 96 writing prompts.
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
  where: "{{ system == 'GPT-2' }}"  # The reader has a row for each prompt and system.
prompt: "Writing prompt: {{ prompt }}\n\nStory:"
source: "{{ prompt }}"
references: "{{ reference }}"
generation: {max_tokens: 512, temperature: 0.8, top_k: 50}
chat:
  prompt: "Write a story of about 300 words for this prompt. Reply with the story alone.\n\n{{ prompt }}"
metrics: [union, manplts, storyer]
score: storyer.preference
