name: chat
version: 1
description: A chat model's card, from the tasks that need no judge, no gated data and no log-probabilities.
# Each of instructions, maths, knowledge, code, tools and Korean has a weight of 1 in all.
tasks:
  - ifeval
  - {task: math500, weight: 0.5}
  - {task: aime24, weight: 0.25}
  - {task: aime25, weight: 0.25}
  - {task: mmlu_pro, weight: 0.5}
  - {task: bbh, weight: 0.5}
  - humaneval
  - {task: bfcl, optional: true}
  - {task: kobest_boolq, weight: 0.2, set: {answer_by: letter}}
  - {task: kobest_copa, weight: 0.2, set: {answer_by: letter}}
  - {task: kobest_hellaswag, weight: 0.2, set: {answer_by: letter}}
  - {task: kobest_sentineg, weight: 0.2, set: {answer_by: letter}}
  - {task: kobest_wic, weight: 0.2, set: {answer_by: letter}}
average: macro
