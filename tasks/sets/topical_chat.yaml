name: topical_chat
version: 1
kind: ratings
description: >-
  Ratings of replies to 60 dialogues, each with a fact to draw on. `predict_scores` holds UniEval's, from its authors.
licence: MIT for this copy's repository
citation: Mehri and Eskenazi (2020), USR
dataset:
  path: topical_chat/topical_chat_result.json
  url: https://raw.githubusercontent.com/maszhongming/UniEval/d33e7b6cfebe97b2bafe435adbd818230d5a416a/reproduce/unieval_predict/dialogue/topical_chat_result.json
  sha256: e1c28ffea8850d82a53c241922557fcde1a16b14cb50ce29db29ab3db702678d
system: "{{ system_id }}"
source: "{{ source }}"
context: "{{ context }}"
output: "{{ system_output }}"
human:
  understandability: "{{ scores.understandability }}"
  naturalness: "{{ scores.naturalness }}"
  coherence: "{{ scores.coherence }}"
  engagingness: "{{ scores.engagingness }}"
  groundedness: "{{ scores.groundedness }}"
  overall: "{{ scores.overall }}"
