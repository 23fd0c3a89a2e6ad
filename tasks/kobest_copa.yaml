name: kobest_copa
version: 1
kind: choice
description: KoBEST's COPA, the likelier cause or effect, from the makers' test file, with lm-eval's prompt.
licence: CC-BY-SA-4.0 (unconfirmed)
citation: "Kim et al. (2022), KoBEST: Korean Balanced Evaluation of Significant Tasks. arXiv:2204.04541"
dataset:
  path: kobest/copa_test.tsv
  url: https://raw.githubusercontent.com/SKT-LSL/KoBEST_datarepo/2956e24d8d5de8bad263432480f740d0e2eeee43/v1.0/COPA/test.tsv
  sha256: 3291a6b900c129e4525d45d879e63e53ee1efb611afe87038d9bd37344f85d5e
id: "{{ ID }}"
prompt: "{{ sentence }}  {{ {'원인': '왜냐하면', '결과': '그래서'}[question | trim] }}"
choices: ["{{ row['1'] }}", "{{ row['2'] }}"]
answer: "{{ Answer | int - 1 }}"
metrics: [macro_f1, accuracy]
