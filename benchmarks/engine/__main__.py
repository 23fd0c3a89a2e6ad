"""The engine and the harness's own cost, beside the first release and other programs.

HARNESS_DATA=... python -m benchmarks.engine [PART...]

The part `llama.cpp` needs `llama-server` on the PATH. The exit status is 1 if answers differ or a target is missed.
"""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.commits import RELEASE, ROOT, at_commit

sys.path.append(str(ROOT / "tests"))

from benchmarks.engine import architectures, maths, overhead, peers, sampling

SIDES = (RELEASE, None)


def report(line: str, is_met: bool = True) -> bool:
    print(line + ("" if is_met else "  MISSED"), flush=True)
    return is_met


def identical(first: maths.Replies, second: maths.Replies) -> int:
    return sum(one == other for one, other in zip(first.texts, second.texts, strict=True))


def limits() -> bool:
    questions = maths.questions()[:32]
    pilot = at_commit(None, maths.replies, questions, maths.MAX_TOKENS)
    ending = [question for question, ended in zip(questions, pilot.ended, strict=True) if ended][:24]
    low, high = (at_commit(None, maths.replies, ending, limit) for limit in (maths.MAX_TOKENS, 7000))
    return report(
        f"{len(ending)} replies that end early: {low.seconds:.1f} s and {low.peak_mb:.0f} MB at max_tokens 256, "
        f"{high.seconds:.1f} s and {high.peak_mb:.0f} MB at 7000; {identical(low, high)} identical",
        low.texts == high.texts and high.seconds <= 1.2 * low.seconds and high.peak_mb <= 1.05 * low.peak_mb,
    )


def chat_maths() -> bool:
    questions = maths.questions()
    # In this order, a machine that speeds up or slows down favours neither side.
    old, new, new_again, old_again = (
        at_commit(commit, maths.replies, questions, maths.MAX_TOKENS) for commit in (*SIDES, *SIDES[::-1])
    )
    before, now = (old.seconds + old_again.seconds) / 2, (new.seconds + new_again.seconds) / 2
    share, tokens = at_commit(None, peers.products_alone, questions)
    return report(
        f"Chat maths, {tokens} tokens: {now:.1f} s and {new.peak_mb:.0f} MB, where {RELEASE} takes {before:.1f} s and "
        f"{old.peak_mb:.0f} MB: {before / now:.2f}x; {identical(old, new)} identical; matrix products are {share:.0%}",
        old.texts == new.texts and before >= 1.5 * now,
    )


def llama_cpp() -> bool:
    if not (server := shutil.which("llama-server")):
        return report("llama.cpp: skipped, since llama-server is not on the PATH")
    ours = at_commit(None, maths.replies, maths.questions(), maths.MAX_TOKENS)
    for dtype in ("float32", "float16"):
        (slots, flash), theirs = at_commit(None, peers.llama_server, server, dtype, maths.questions())
        report(
            f"llama.cpp in {dtype}, {slots} slots, flash attention {flash}: {theirs.seconds:.1f} s, where we take "
            f"{ours.seconds:.1f} s; {identical(ours, theirs)} identical"
        )
    return True


def families() -> bool:
    requests, verdicts = architectures.mmlu_requests(), []
    peaks = {family: at_commit(None, architectures.long_prompt_mb, family) for family in architectures.FAMILIES}
    for family, peak in peaks.items():
        engine, ours, theirs, difference = architectures.tokens_read(family, requests)
        line = (
            f"{family:8} {engine:10} MMLU reads {ours} tokens, and lm-eval {theirs}, within {difference:.0e}; "
            f"a long prompt takes {peak:.0f} MB, {peak / peaks['Llama']:.2f}x Llama's"
        )
        verdicts.append(report(line, 2 * ours <= theirs and difference <= 1e-3 and peak < 1.3 * peaks["Llama"]))
    return all(verdicts)


def top_p() -> bool:
    verdicts = []
    for spread in (1, 4):
        before, now = (at_commit(commit, sampling.seconds, spread) for commit in SIDES)
        line = (
            f"Sampling, logits spread {spread}: {now:.3f} s, where {RELEASE} takes {before:.2f} s: {before / now:.0f}x"
        )
        verdicts.append(report(line, before >= 5 * now))
    return all(verdicts)


def mmlu() -> bool:
    runs = {(commit, state): [] for commit in SIDES for state in ("fresh", "cached")}
    for commit in SIDES * 3:
        with tempfile.TemporaryDirectory() as folder:
            for state in ("fresh", "cached"):
                runs[commit, state].append(at_commit(commit, overhead.mmlu, Path(folder)))
    verdicts = [len({score for side in runs.values() for _, score in side}) == 1]
    for state in ("fresh", "cached"):
        before, now = (statistics.median(seconds for seconds, _ in runs[commit, state]) for commit in SIDES)
        line = f"MMLU with an instant model, {state}: {now:.1f} s, where {RELEASE} takes {before:.1f} s"
        verdicts.append(report(line, 2 * now <= before))
    return all(verdicts)


def stored_draws() -> bool:
    with tempfile.TemporaryDirectory() as name:
        overhead.write_draws(folder := Path(name))
        size = (folder / "draws.jsonl").stat().st_size / 2**20
        old, new = (at_commit(commit, overhead.stored_draws, folder, folder / str(commit)) for commit in SIDES)
    return report(
        f"{size:.0f} MB of stored draws: {new[1]:.0f} MB and {new[0]:.0f} s, where {RELEASE} takes {old[1]:.0f} MB and "
        f"{old[0]:.0f} s",
        new[2] == old[2] and 2 * new[1] < old[1],
    )


PARTS = {
    "limits": limits,
    "chat-maths": chat_maths,
    "llama.cpp": llama_cpp,
    "families": families,
    "top-p": top_p,
    "mmlu": mmlu,
    "stored-draws": stored_draws,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - PARTS.keys():
        sys.exit(f"there is no part {min(unknown)}. Known: {', '.join(PARTS)}")
    verdicts = [PARTS[name]() for name in sys.argv[1:] or PARTS]
    sys.exit(not all(verdicts))
