"""Whether the engine is right and quick on this machine's accelerator. It downloads nothing.

python -m benchmarks.gpu [--device cuda:1] [--tiny]

The exit status is 1 if the packed path's answers are further from the truth than rounding explains.
"""

import argparse
import os
import sys

# transformers would otherwise look on the hub for an attention kernel.
os.environ["HF_HUB_OFFLINE"] = "1"

import torch
import transformers

from benchmarks.gpu import checks, timings, work


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default=torch.accelerator.current_accelerator(check_available=True))
    parser.add_argument("--tiny", action="store_true", help="use a tiny model, which a CPU can run")
    arguments = parser.parse_args()
    if not (arguments.device or arguments.tiny):
        parser.error("there is no accelerator here. Add --tiny to try the command on the CPU.")
    device, size = torch.device(arguments.device or "cpu"), work.TINY if arguments.tiny else work.BILLION
    transformers.logging.set_verbosity_error()
    model = work.random_model(size, device)
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    print(f"{name}, torch {torch.__version__}, transformers {transformers.__version__}")
    print(f"A random Llama of {model.num_parameters():,} parameters\n")
    agrees = checks.check(model, size)
    print(f"The packed path {'agrees' if agrees else 'DISAGREES'} with the plain one.\n")
    print(f"{size.questions} questions in bfloat16, with four choices or {size.reply_tokens} new tokens each")
    timings.time_all(checks.narrowed(model), size)
    sys.exit(not agrees)


if __name__ == "__main__":
    main()
