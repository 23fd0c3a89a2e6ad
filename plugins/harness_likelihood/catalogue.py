"""Lists GPTScore's built-in task descriptions and aspect definitions. The wording is ours; the paper's differs."""

TASKS = {
    "data_to_text": "Put the following information into a sentence.",
    "dialogue": "Write the next reply in the following conversation.",
    "paraphrase": "Say the following in different words.",
    "story": "Continue the following story.",
    "summarization": "Summarize the following text.",
    "translation": "Restate the following text so that it would serve as its translation.",
}

ASPECTS = {
    "accuracy": "It should carry the meaning over exactly, with nothing added, lost or distorted.",
    "appropriateness": "It should be a fitting thing to say at this point.",
    "coherence": "Its sentences should follow from one another and form an orderly whole.",
    "consistency": "It should agree with the given text, and never contradict it or itself.",
    "correctness": "It should show that the given text was understood rightly.",
    "coverage": "It should leave out none of the main points.",
    "depth": "It should go into its subject, and not stay on the surface.",
    "diversity": "It should vary its wording and ideas, and not repeat itself.",
    "engagement": "It should make the reader want to respond or read on.",
    "error_recovery": "It should put right any earlier mistake.",
    "factuality": "Every fact in it should be supported by the given text.",
    "flexibility": "It should adapt to what the other person wants.",
    "fluency": "It should be grammatical and read smoothly.",
    "informativeness": "It should convey the key information.",
    "inquisitiveness": "It should show curiosity, and ask about the other person.",
    "interest": "It should be interesting, and not dull.",
    "likeability": "It should sound friendly and pleasant.",
    "naturalness": "It should sound like something that a native speaker would say.",
    "quality": "It should be well written in every respect.",
    "relevance": "It should keep to what matters in the given text.",
    "specificity": "It should be particular to this case, and not a stock phrase.",
    "understandability": "It should be easy to understand.",
}
