name: conceptnet_antonyms
version: 1
kind: likelihood
description: ConceptNet's antonyms, as UNION's authors extracted them. A line is `word|||relation|||words`.
licence: CC-BY-SA-4.0, as ConceptNet is commonly cited
citation: Speer et al. (2017), ConceptNet 5.5
dataset:
  path: antonyms/conceptnet_antonym.txt
  url: https://raw.githubusercontent.com/thu-coai/UNION/b43a6db9cdeec85f867a3a3b8671da53c99a1b99/Data/conceptnet_antonym.txt
  sha256: 74f740dbb1f80563e6d8aae995f70887d44c2489e02de05ae462679894670129
  where: "{{ '/r/Antonym' in text }}"
text: "{{ text }}"
