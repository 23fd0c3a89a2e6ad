name: mt_bench
version: 1
kind: generate
description: MT-Bench's 80 conversations of two turns, each turn rated with the makers' judge prompts.
licence: Apache-2.0
citation: "Zheng et al. (2023), Judging LLM-as-a-Judge with MT-Bench and Chatbot Arena. arXiv:2306.05685"
dataset:
  reader: mt_bench
  files:
    questions:
      path: mt_bench/question.jsonl
      url: https://raw.githubusercontent.com/lm-sys/FastChat/0e6d3e4beaab66f4d3f93db72541a4abab8af28d/fastchat/llm_judge/data/mt_bench/question.jsonl
      sha256: 119565adbab82227089cefdb44c8d7e2cf04dc0a0ec233634c82e7d4e2a944f7
    references:
      path: mt_bench/reference_answer_gpt-4.jsonl
      url: https://raw.githubusercontent.com/lm-sys/FastChat/0e6d3e4beaab66f4d3f93db72541a4abab8af28d/fastchat/llm_judge/data/mt_bench/reference_answer/gpt-4.jsonl
      sha256: f957a5bc977badb66885ec970e6cd08527845780313f0995764260e5777b9b3f
id: "{{ question_id }}"
group: "{{ category }}"
turns: "{{ turns }}"
generation:
  max_tokens: 1024
  group_temperatures: {writing: 0.7, roleplay: 0.7, stem: 0.1, humanities: 0.1}
# The judge is the user's choice: --metric judge:model=MODEL
metrics:
  - name: judge
    turns: [1, 2]
    template:
      path: mt_bench/judge_prompts.jsonl
      url: https://raw.githubusercontent.com/lm-sys/FastChat/0e6d3e4beaab66f4d3f93db72541a4abab8af28d/fastchat/llm_judge/data/judge_prompts.jsonl
      sha256: fd283293406d024f44c174b094ef48031d0687a4682fd3a56b29b138f80281b6
