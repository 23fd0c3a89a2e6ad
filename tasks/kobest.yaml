name: kobest
version: 1
description: Five Korean choice tasks, by macro F1. As in lm-eval, each weighs as much as it has samples.
tasks: [kobest_boolq, kobest_copa, kobest_hellaswag, kobest_sentineg, kobest_wic]
average: micro
