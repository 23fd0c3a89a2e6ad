name: aime24
version: 1
kind: generate
description: The 30 problems of AIME I and II of 2024, from NVIDIA's copy. A chat model gets DeepSeek's prompt.
licence: The problems are the Mathematical Association of America's. The copy's repository is Apache-2.0
citation: "Mathematical Association of America (2024), American Invitational Mathematics Examination"
dataset:
  path: aime/aime24.jsonl
  url: https://raw.githubusercontent.com/NVIDIA-NeMo/Skills/8b18f3992854bcb668095228a146e214c567b370/nemo_skills/dataset/aime24/test.txt
  sha256: e428f83ec735201c9db2a232727f4c20dbce87079ed386b6e3fb7f756d078756
id: "{{ id }}"
prompt: "Problem: {{ problem }}\nSolution:"
references: "{{ expected_answer | int }}"
generation:
  max_tokens: 4096
  stop: ["\nProblem:"]
chat:
  prompt: "{{ problem }}\nPlease reason step by step, and put your final answer within \\boxed{}."
  generation: {max_tokens: 4096}
metrics: [math_match]
