import json
import zipfile

import pytest

import harness
from support.files import jsonl, task

OPTIONS = "A. Iron rusts.\nB. Neon is inert.\nC. Sodium reacts.\nD. Tin melts.\n\n"


def letters(replies, options=""):
    rows = [{"n": n} for n in range(len(replies))]
    keys = {"prompt": "{{ n }}", "references": "A", "generation": {"stop": ["Question:"]}}
    (result,) = harness.run(task(rows=rows, extract="letter", **keys), f"file:{jsonl('o.jsonl', replies)}{options}")
    return [sample.get("extracted", sample["outputs"])[0] for sample in result.samples()]


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        (r"Not A. $\boxed{\text{B}}$", "B"),
        (r"Not A. \boxed{\textbf{(B)}\ 12}", "B"),
        (r"Not A. \boxed{E = mc^2} gives the answer: C", "C"),
        (r"The answer is B, from \boxed{E = mc^2}", "B"),
        ("Not A. The answer is `B`.", "B"),
        ('A is out.\n```json\n{\n  "reason": "C fails",\n  "answer": "B"\n}\n```', "B"),
        ('A is out. {"final_answer": "B"}', "B"),
        ("A is out. <answer>\nB\n</answer>", "B"),
        ("A is out. <choice>B</choice>", "B"),
        ("A is out. The correct answer is option **B**.", "B"),
        ("A is out. The answer to this question is therefore B.", "B"),
        ("A is out. Answer: b", "B"),
        (OPTIONS + "Option B is correct.", "B"),
        (OPTIONS + "The best choice is (B).", "B"),
        (OPTIONS + "So I choose B.", "B"),
        (OPTIONS + "**B. Neon is inert.**", "B"),
        (OPTIONS + "It has to be B.", "B"),
        (OPTIONS + "The correct option is A.", "A"),
        ("Answer:\n" + OPTIONS + "B", "B"),
        (OPTIONS, ""),
        ("The answer is A.\n\nA. is right.\nB. is wrong.", "A"),
        ("The correct option is B. The incorrect option is A.", "B"),
        ("A. Iron rusts.", "A"),
        ("【答案】C\n【解析】A项错误，B项错误。", "C"),
        ("The answer is C.\n\nIncorrect answer: A", "C"),
        ("答案是C。错误答案是A。", "C"),
        ("The answer is C.\n\nThe second best answer is B.", "C"),
        ("The answer is C. Many students think the answer is B, but that ignores friction.", "C"),
        ("The answer is D. If the question had said 'not', the answer would be A.", "D"),
        ("If we ignore friction, the answer would be D. That rules out A.", "D"),
        ("C is correct. Answer A is a distractor.", "C"),
        ("Answer: B\n\nWait, I made a mistake. The correct choice should be D.", "D"),
        ("The answer is A... wait, no. Actually it's C.", "C"),
        ("The answer is E. coli, which is option B.", "B"),
        ("The answer is I and II only, option C.", "C"),
        ("None of A, B, C or D is right.", ""),
        ("The answer is Hepatitis B (option D).", "D"),
        ("Statement I is true and statement II is false. Hence (B).", "B"),
        ("The answer is not A. It is C.", "C"),
        ("A) Incorrect. Too small.\nB) Incorrect.\nC) Correct.\nD) Incorrect.", "C"),
        ("सही उत्तर C है। विकल्प A गलत है।", "C"),
        ("(A) is wrong, and (C) is the correct one.", "C"),
        ("Answer: A good guess is C", "C"),
        ("The answer is I think C", "C"),
        ("The answer is I.", "I"),
        ("A不对，所以选B。", "B"),
        ("A不对。正确答案应该是（Ｂ）", "B"),
        ("A不对。正确选项是B", "B"),
        ("Aは違います。正解はCです。", "C"),
        ("A는 틀렸습니다. 정답은 C입니다.", "C"),
        ("따라서 C가 맞습니다.", "C"),
        ("A es falsa. La respuesta correcta es la C.", "C"),
        ("A est fausse. Réponse : C", "C"),
        ("A неверно. Ответ: C", "C"),
        ("The answer is not clear from A or B.", ""),
    ],
)
def test_the_letter_is_the_one_that_is_chosen(reply, letter):
    assert letters([reply]) == [letter]


def test_llama_3_70b_on_mmlu_pro(data):
    """Its makers' pattern finds 6,258 right answers, and 3 other letters than we do where it finds one at all."""
    with zipfile.ZipFile(data("mmlu_pro/model_outputs_Meta-Llama-3-70B_5shots.zip")) as archive:
        rows = json.loads(archive.read(archive.namelist()[0]))
    found = letters([row["generated_text"] for row in rows], options=",stop=true")
    assert sum(letter == row["answer"] for letter, row in zip(found, rows, strict=True)) >= 6284
    assert sum(row["pred"] not in (None, letter) for letter, row in zip(found, rows, strict=True)) <= 3


def test_gemini_on_mmlu_pro(data):
    """The makers' pattern takes the first statement, which is often the answer to a shot, and finds 422."""
    rows = harness.read_rows(data("mmlu_pro/gemini-1.5-pro-002_sample.jsonl.gz"))
    found = letters([row["model_outputs"] for row in rows])
    assert sum(letter == row["answer"] for letter, row in zip(found, rows, strict=True)) >= 436
