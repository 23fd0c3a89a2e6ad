name: likelihoods
tasks: [pick.yaml, {task: texts.yaml, weight: 0}]
