name: kobest_boolq
version: 1
kind: choice
description: KoBEST's BoolQ, yes-or-no questions on a passage, from the makers' test file, with lm-eval's prompt.
licence: CC-BY-SA-4.0 (unconfirmed)
citation: "Kim et al. (2022), KoBEST: Korean Balanced Evaluation of Significant Tasks. arXiv:2204.04541"
dataset:
  path: kobest/boolq_test.tsv
  url: https://raw.githubusercontent.com/SKT-LSL/KoBEST_datarepo/2956e24d8d5de8bad263432480f740d0e2eeee43/v1.0/BoolQ/test.tsv
  sha256: d58309601b578f96c7f9b9d7437112f93ae872f69316a9e6a1d78eec34261d0b
id: "{{ ID }}"
prompt: "{{ Text }} 질문: {{ Question }} 답변: "
choices: [아니오, 예]
answer: "{{ ['false', 'true'].index(Answer | trim | lower) }}"
metrics: [macro_f1, accuracy]
