name: wikitext2
version: 1
kind: likelihood
description: The raw WikiText-2 test set, an article a sample, with its tokenisation undone as lm-eval undoes it.
licence: CC-BY-SA-3.0 and GFDL
citation: "Merity et al. (2016), Pointer Sentinel Mixture Models. arXiv:1609.07843"
dataset:
  hub: EleutherAI/wikitext_document_level
  config: wikitext-2-raw-v1
  split: test
  revision: 647234772b9554e208af6c826f23b99e3cac88c8
original_text: "{{ page }}"
# The rules overlap, so their order is part of the published figures.
text: |-
  {%- set article = namespace(text=page.replace("s '", "s'")) -%}
  {%- for mark in "-,." -%}
    {%- set article.text = article.text.replace(" @" ~ mark ~ "@ ", mark) -%}
  {%- endfor -%}
  {%- for mark in ":;.!?," -%}
    {%- set article.text = article.text.replace(" " ~ mark ~ " ", mark ~ " ") -%}
  {%- endfor -%}
  {%- for left, right in ["()", "[]", "{}", '""', "''"] -%}
    {%- set padded = "\\%s\\s*([^\\%s]*?)\\s*\\%s" % (left, right, right) -%}
    {%- set article.text = article.text | regex_replace(padded, left ~ "\\g<1>" ~ right) -%}
  {%- endfor -%}
  {%- for depth in [4, 3, 2] -%}
    {%- set article.text = article.text.replace(("= " * depth) | trim, "=" * depth) -%}
  {%- endfor -%}
  {%- for old, new in [(" ° ", "°"), (" \n", "\n"), ("\n ", "\n"), (" N ", " 1 "), (" 's", "'s")] -%}
    {%- set article.text = article.text.replace(old, new) -%}
  {%- endfor -%}
  {{ article.text }}
metrics: [perplexity]
score: word_perplexity
