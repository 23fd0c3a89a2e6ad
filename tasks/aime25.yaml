name: aime25
version: 1
kind: generate
description: The 30 problems of AIME I and II of 2025, from NVIDIA's copy. A chat model gets DeepSeek's prompt.
licence: The problems are the Mathematical Association of America's. The copy's repository is Apache-2.0
citation: "Mathematical Association of America (2025), American Invitational Mathematics Examination"
dataset:
  path: aime/aime25.jsonl
  url: https://raw.githubusercontent.com/NVIDIA-NeMo/Skills/8b18f3992854bcb668095228a146e214c567b370/nemo_skills/dataset/aime25/test.txt
  sha256: b672f9c6660b68dd42f5fc705b17405f24eaa9991c98991d63463c6b683468a8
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
