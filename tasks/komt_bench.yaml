name: komt_bench
version: 1
kind: generate
description: MT-Bench in Korean, each turn rated with its makers' Korean judge prompts.
licence: LGPL-3.0
citation: "LG AI Research (2024), EXAONE 3.0 7.8B Instruction Tuned Language Model. arXiv:2408.03541"
dataset:
  reader: mt_bench
  files:
    questions:
      path: komt_bench/question_ko.jsonl
      url: https://raw.githubusercontent.com/LG-AI-EXAONE/KoMT-Bench/56d4f3af437543dce39f08aecfb818abed81210d/FastChat/fastchat/llm_judge/data/mt_bench/question_ko.jsonl
      sha256: b5738f10e6eeca5b83c4568a1152acd79a04517f6c03e698dcdb6ef3889652fa
    references:
      path: komt_bench/reference_answer_ko.jsonl
      url: https://raw.githubusercontent.com/LG-AI-EXAONE/KoMT-Bench/56d4f3af437543dce39f08aecfb818abed81210d/FastChat/fastchat/llm_judge/data/mt_bench/reference_answer_ko/gpt-4.jsonl
      sha256: 2c949fa6640e10e77f315793f6ae0de2b7f89cd9b5b6d97df19697ad10fa3347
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
    language: ko
    language_exempt: [138, 140]
    template:
      path: komt_bench/judge_prompts_ko.jsonl
      url: https://raw.githubusercontent.com/LG-AI-EXAONE/KoMT-Bench/56d4f3af437543dce39f08aecfb818abed81210d/FastChat/fastchat/llm_judge/data/judge_prompts_ko.jsonl
      sha256: 32d1e94b1b3877c68bed2254ef33e05b496999896b1cb3887613e0ba5d755fa5
