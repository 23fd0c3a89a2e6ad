name: generation
version: 1
description: Summaries and stories, by ROUGE-L.
tasks: [cnn_dailymail, rocstories]
average: macro
