name: kobest_wic
version: 1
kind: choice
description: KoBEST's WiC, whether a word has one sense in two sentences, from the makers' test file, with lm-eval's prompt.
licence: CC-BY-SA-4.0 (unconfirmed)
citation: "Kim et al. (2022), KoBEST: Korean Balanced Evaluation of Significant Tasks. arXiv:2204.04541"
dataset:
  path: kobest/wic_test.tsv
  url: https://raw.githubusercontent.com/SKT-LSL/KoBEST_datarepo/2956e24d8d5de8bad263432480f740d0e2eeee43/v1.0/WiC/test.tsv
  sha256: 583701d175f56d3b2c206ecf70b77d7932363a60f3559c256f4509601820f8aa
id: "{{ ID }}"
prompt: "문장1: {{ SENTENCE1 }} 문장2: {{ SENTENCE2 }} 두 문장에서 {{ Target }}가 같은 뜻으로 쓰였나?"
choices: [아니오, 예]
answer: "{{ ['false', 'true'].index(ANSWER | trim | lower) }}"
metrics: [macro_f1, accuracy]
