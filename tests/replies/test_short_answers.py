import pytest

from harness.extract.short_answer import short_answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("It rains. So the answer is (B).", "(B)"),
        ("**So the answer is (B) Modifiers or Adjectives.**", "(B)"),
        ("So the answer is **B**.", "(B)"),
        ("So the answer is: B) 12/25/1937", "(B)"),
        ("So the answer is 12/25/1937 (B).", "(B)"),
        ("So the answer is option K.", "(K)"),
        ("So the answer is (A). Wait, no.\n\nFinal answer: (C)\n\nI hope that helps.", "(C)"),
        (r"So the answer is $\boxed{\text{(D)}}$.", "(D)"),
        ("So the answer is (A) or (B).", "(A) or (B)"),
        ("So the answer is **Yes**, Alice tells the truth.", "Yes"),
        ("So the answer is no. That is all.", "no"),
        ('So the answer is "invalid".', "invalid"),
        ("So the answer is True or False.", "True or False"),
        ("So the answer is \\(−219\\).", "-219"),
        ("So the answer is 8 musical instruments.", "8"),
        ("So the answer is 8 or nine.", "8 or nine"),
        ("So the answer is `] ) >`.", "] ) >"),
        ("So the answer is:\n```\n} ]\n```", "} ]"),
        ("So the answer is:\n\n**apple, it&t, no, o'neil**", "apple, it&t, no, o'neil"),
        ("So the answer is no, oak, pine.", "no, oak, pine"),
        ("So the answer is u.s.a zebra.", "u.s.a zebra"),
        ("So the answer is (C).\n\nI hope this answer is helpful!", "(C)"),
        ("So the answer is ant bee. This answer is consistent with all.", "ant bee"),
        ("So the answer is (A). No: the answer is (C).", "(C)"),
        ("Sorted, the answer is ant bee.", "ant bee"),
        (r"\boxed{5}. The answer is correct.", "5"),
        ("So the answer is no.\nSo the answer is", "no"),
        ("So the answer is (B) because (A) is wrong.", "(B)"),
        ("So the answer is **(B)**, not (A).", "(B)"),
        ("So the answer is (A), (B).", "(A), (B)"),
        ("So the answer is not (A).", "not (A)"),
        ("So the answer is 8, since two are not fruits.", "8"),
        ("So the answer is True!", "True"),
        ("So the answer is 'yes'.", "yes"),
        ("(B)", "(B)"),
        ("False.", "False"),
        ("Let us look at (A).\nIt is not", None),
        ("", None),
    ],
)
def test_the_stated_answer_is_read_without_its_dress(reply, answer):
    assert short_answer(reply) == answer
