name: manplts_wp
version: 1
kind: ratings
description: Long stories with five crowd ratings each. `manplts` holds the authors' own scores.
licence: Apache-2.0 for the authors' repository
citation: Ghazarian et al. (2021), Plot-guided Adversarial Example Construction
dataset:
  reader: manplts_stories
  files:
    ratings:
      path: manplts/AMT_WP.CSV
      url: https://raw.githubusercontent.com/PlusLabNLP/Plot-guided-Coherence-Evaluation/7dfad677a26b3b1f0d041bd3d81d420aee76ac64/Data/AMT/AMT_WP.CSV
      sha256: aa7e21eeb51228efc5f90de03998ffc1610c3d1beb3368efb5dbc8cdae5fc874
    predictions:
      path: manplts/Pred_advWP_longformer.txt
      url: https://raw.githubusercontent.com/PlusLabNLP/Plot-guided-Coherence-Evaluation/7dfad677a26b3b1f0d041bd3d81d420aee76ac64/Data/AMT/Pred_advWP_longformer.txt
      sha256: 61d230b0f5af49cec50bd952fca1a5753949bce5d238c7af050ff368de18aa16
output: "{{ story }}"
human:
  plausibility: "{{ ratings }}"
