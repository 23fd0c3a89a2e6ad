name: math500
version: 1
kind: generate
description: OpenAI's 500 problems of MATH, from a copy with the same bytes. A chat model gets DeepSeek's prompt.
licence: MIT
citation: "Lightman et al. (2023), Let's Verify Step by Step. arXiv:2305.20050; Hendrycks et al. (2021). arXiv:2103.03874"
dataset:
  path: math500/test.jsonl
  url: https://raw.githubusercontent.com/hkust-nlp/simpleRL-reason/cf1c7858bfc145a27aa733e75d930d34f0d318a6/examples/simplelr_math_eval/data/math500/test.jsonl
  sha256: 35dc41080a3680858b27fa7e0533d2d547825316fc5dafe5d316f4ccc5a06132
id: "{{ unique_id }}"
group: "{{ subject }}"
prompt: "Problem: {{ problem }}\nSolution:"
references: "{{ answer }}"
generation:
  max_tokens: 2048
  stop: ["\nProblem:"]
chat:
  prompt: "{{ problem }}\nPlease reason step by step, and put your final answer within \\boxed{}."
  generation: {max_tokens: 2048}
metrics: [math_match]
