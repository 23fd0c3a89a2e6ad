name: gsm8k
version: 1
kind: generate
description: The GSM8K test set with lm-eval's prompt and five shots. The last number written is the answer.
licence: MIT
citation: "Cobbe et al. (2021), Training Verifiers to Solve Math Word Problems. arXiv:2110.14168"
dataset:
  path: gsm8k/test.jsonl
  url: https://raw.githubusercontent.com/openai/grade-school-math/3101c7d5072418e28b9008a6636bde82a006892c/grade_school_math/data/test.jsonl
  sha256: 3730d312f6e3440559ace48831e51066acaca737f6eabec99bccb9e4b3c39d14
prompt: "Question: {{ question }}\nAnswer:"
references: "{{ answer.split('####')[-1] | trim }}"
fewshot:
  count: 5
  sampler: random
  answer: "{{ answer }}"
  dataset:
    path: gsm8k/train.jsonl
    url: https://raw.githubusercontent.com/openai/grade-school-math/3101c7d5072418e28b9008a6636bde82a006892c/grade_school_math/data/train.jsonl
    sha256: 17f347dc51477c50d4efb83959dbb7c56297aba886e5544ee2aaed3024813465
generation:
  max_tokens: 256
  stop: ["Question:", "</s>", "<|im_end|>"]
extract: last_number
metrics: [numeric_match]
