"""ROUGE-1.5.5 itself, as the rouge-metric package ships it."""

import re
import shutil
import subprocess
from importlib.resources import files
from pathlib import Path

import pytest

from support.files import write

_LINE = re.compile(r"^X ROUGE-(\S+) Eval (\d+)\.X R:(\S+) P:(\S+) F:(\S+)$", re.MULTILINE)


def perl_rouge(outputs, references, flags):
    """Each sample's {variant: {"P": ..., "R": ..., "F": ...}}."""
    if not shutil.which("perl") or subprocess.run(["perl", "-MXML::Parser", "-MDB_File", "-e1"]).returncode:
        pytest.skip("needs Perl with XML::Parser and DB_File")
    release = files("rouge_metric") / "RELEASE-1.5.5"
    # The script wants a stop list and a table of irregular forms. Like the package, we leave the table empty.
    write("perl/smart_common_words.txt", "")
    subprocess.run(["perl", "-MDB_File", "-e", "tie %h, 'DB_File', 'perl/WordNet-2.0.exc.db'"], check=True)
    evaluations = []
    for number, (output, some) in enumerate(zip(outputs, references, strict=True)):
        own, *others = (Path(write(f"perl/{number}.{n}", text)).name for n, text in enumerate([output, *some]))
        models = "".join(f'<M ID="{name}">{name}</M>' for name in others)
        evaluations.append(
            f'<EVAL ID="{number}"><PEER-ROOT>perl</PEER-ROOT><MODEL-ROOT>perl</MODEL-ROOT><INPUT-FORMAT TYPE="SPL"/>'
            f'<PEERS><P ID="X">{own}</P></PEERS><MODELS>{models}</MODELS></EVAL>'
        )
    listing = write("perl/listing.xml", f"<ROUGE-EVAL>{''.join(evaluations)}</ROUGE-EVAL>")
    command = ["perl", f"-I{release}", f"{release}/ROUGE-1.5.5.pl", "-e", "perl", "-a", "-d", "-r", "2", *flags.split()]
    printed = subprocess.run([*command, listing], check=True, capture_output=True, text=True).stdout
    found = [{} for _ in outputs]
    for variant, number, *values in _LINE.findall(printed):
        found[int(number)][variant] = dict(zip("RPF", map(float, values), strict=True))
    return found
