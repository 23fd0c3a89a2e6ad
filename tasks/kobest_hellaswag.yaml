name: kobest_hellaswag
version: 1
kind: choice
description: KoBEST's HellaSwag, the likeliest next sentence, from the makers' test file, with lm-eval's prompt.
licence: CC-BY-SA-4.0 (unconfirmed)
citation: "Kim et al. (2022), KoBEST: Korean Balanced Evaluation of Significant Tasks. arXiv:2204.04541"
dataset:
  path: kobest/hellaswag_test.tsv
  url: https://raw.githubusercontent.com/SKT-LSL/KoBEST_datarepo/2956e24d8d5de8bad263432480f740d0e2eeee43/v1.0/HellaSwag/test.tsv
  sha256: 94fae5735d54211bc7ed493c60abc23e770891dcd719feb229ebe76ee230bcbf
prompt: "문장: {{ context }}"
choices: ["{{ choice1 }}", "{{ choice2 }}", "{{ choice3 }}", "{{ choice4 }}"]
answer: "{{ label | int }}"
metrics: [macro_f1, accuracy]
