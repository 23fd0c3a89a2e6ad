name: manplts_roc
version: 1
kind: ratings
description: Five-sentence stories with five crowd ratings each. `manplts` holds the authors' own scores.
licence: Apache-2.0 for the authors' repository
citation: Ghazarian et al. (2021), Plot-guided Adversarial Example Construction
dataset:
  reader: manplts_stories
  files:
    ratings:
      path: manplts/AMT_ROC.CSV
      url: https://raw.githubusercontent.com/PlusLabNLP/Plot-guided-Coherence-Evaluation/7dfad677a26b3b1f0d041bd3d81d420aee76ac64/Data/AMT/AMT_ROC.CSV
      sha256: ad99523a5dd4cb57e984e7d6111db89b20265613a31b5ff7b42a966ec6a59bfc
    predictions:
      path: manplts/Pred_advROC_roberta.txt
      url: https://raw.githubusercontent.com/PlusLabNLP/Plot-guided-Coherence-Evaluation/7dfad677a26b3b1f0d041bd3d81d420aee76ac64/Data/AMT/Pred_advROC_roberta.txt
      sha256: df0694ae44177a1b7373f7d04905d9bd32b71dd04656e2f3359348107deba75a
output: "{{ story }}"
human:
  plausibility: "{{ ratings }}"
