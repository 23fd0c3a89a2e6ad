"""How long commands take that compute nothing, beside lm-eval's.

HARNESS_DATA=... python -m benchmarks.startup
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness_tasks.readers import olmo_requests

MODEL = "distilbert/distilgpt2"
LIMIT = "200"
REPEATS = 5
PEER_TASK = """\
task: arc_easy_local
dataset_path: json
dataset_kwargs: {{data_files: {{test: "{path}"}}}}
test_split: test
output_type: multiple_choice
doc_to_text: "{{{{query}}}}"
doc_to_choice: choices
doc_to_target: gold
metric_list: [{{metric: acc}}, {{metric: acc_norm}}]
"""


def seconds(command: list[str], repeats: int) -> float:
    """The median, after one run that fills the caches."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def main() -> None:
    ours, peer = (str(Path(sys.executable).with_name(name)) for name in ("harness", "lm-eval"))
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(HARNESS_CACHE=folder, HF_DATASETS_CACHE=folder)
        requests = Path(os.environ["HARNESS_DATA"], "arc_ai2/arc_easy_test_requests.jsonl.gz")
        data = Path(folder, "arc_easy.json")
        data.write_text(json.dumps(olmo_requests({"data": requests})))
        Path(folder, "task.yaml").write_text(PEER_TASK.format(path=data))
        peer_task = ["--tasks", "arc_easy_local", "--include_path", folder]
        run = ["run", "arc_easy", "--model", f"hf:{MODEL}", "--limit", LIMIT, "--out", folder]
        peer_run = ["run", *peer_task, "--model_args", f"pretrained={MODEL}", "--device", "cpu", "--limit", LIMIT]
        rows = [
            ("--help", ["--help"], ["--help"]),
            ("validate ARC-Easy", ["validate", "arc_easy"], ["validate", *peer_task]),
            (f"cached run, {LIMIT} questions", run, [*peer_run, "--batch_size", "16", "--use_cache", f"{folder}/peer"]),
        ]
        print(f"{'':30}{'harness':>10}{'lm-eval':>10}")
        for name, first, second in rows:
            print(f"{name:30}{seconds([ours, *first], REPEATS):9.2f}s{seconds([peer, *second], 1):9.2f}s", flush=True)
        imports = subprocess.run([sys.executable, "-X", "importtime", ours, *run], check=True, capture_output=True)
        print("the cached run imports torch:", any(line.endswith(b" torch") for line in imports.stderr.splitlines()))


if __name__ == "__main__":
    main()
