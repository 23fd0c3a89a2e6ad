"""`view`: the files of one site for a folder of results. A server and a static copy give the same ones."""

import json
import logging
import re
from collections.abc import Sequence
from pathlib import Path

from harness.analysis.leaderboard.build import leaderboard
from harness.analysis.leaderboard.parts import Leaderboard
from harness.analysis.leaderboard.runs import named_runs
from harness.api.errors import InputError
from harness.folders import replace_file
from harness.report import run_page
from harness.report.html import leaderboard_context, page
from harness.report.meta_page import meta_page
from harness.result.kinds import MetaResult
from harness.result.read import load_result
from harness.result.schema import RESULT, Result
from harness.result.search import age, stored_files
from harness.scoring.recompute import fault

_log = logging.getLogger(__name__)
INDEX, _AGREEMENT = "index.html", "agreement.html"
_SCRIPTS = ("leaderboard", *run_page.SCRIPTS, "pair", "runs", "plot", "trend")
_RUN_FILE = re.compile(r"runs/([0-9a-f]{12})\.js")
_OUR_MARK = b'<meta name="generator" content="metric-harness">'


class Site:
    """The pages of the results that are in some folders now. A run's samples are read when its file is asked for."""

    def __init__(self, folders: Sequence[str], *, suite: str | None = None, has_texts: bool = True) -> None:
        self._folders, self._suite, self._has_texts = folders, suite, has_texts
        self._files = stored_files(folders, [RESULT])
        self._unreadable: list[str] = []
        results = sorted(filter(None, map(self._read, self._files)), key=age)
        self._runs = {run_page.run_id(each): each for each in results if type(each) is Result}
        self._studies = list({each.task.name: each for each in results if isinstance(each, MetaResult)}.values())
        if not (self._runs or self._studies):
            raise InputError(f"{', '.join(folders)} has no result of `run`, `score` or `meta` that can be read.")
        self._index = self._index_page() if self._runs else self._agreement_page()

    def _read(self, file: Path) -> Result | None:
        try:
            return load_result(file)
        except InputError as error:
            self._unreadable.append(f"{file} is left out: {fault(error, file)}")
            _log.warning("%s", self._unreadable[-1])
            return None

    def renewed(self) -> "Site":
        """Return the site again, with any results that have been stored or deleted since."""
        if stored_files(self._folders, [RESULT]) == self._files:
            return self
        return Site(self._folders, suite=self._suite, has_texts=self._has_texts)

    @property
    def names(self) -> list[str]:
        agreement = [_AGREEMENT] if self._runs and self._studies else []
        return [*(f"runs/{name}.js" for name in self._runs), *agreement, INDEX]

    def file(self, name: str) -> str:
        """Return the contents of one of ``names``."""
        if found := _RUN_FILE.fullmatch(name):
            return self._run_script(found[1])
        return self._index if name == INDEX else self._agreement_page()

    def _agreement_page(self) -> str:
        return meta_page(self._studies, has_texts=self._has_texts, in_site=True)

    def _index_page(self) -> str:
        results = list(self._runs.values())
        try:
            ranked, notes = leaderboard(results, suite=self._suite), self._unreadable
        except InputError as error:
            if self._suite:
                raise
            ranked, notes = Leaderboard([], []), [*self._unreadable, f"Nothing is ranked: {error}"]
        links = {str(result.path): name for name, result in self._runs.items()}
        boards, context = leaderboard_context(ranked, links)
        data = {"home": "leaderboard", "boards": boards, "runs": list(map(run_page.run_summary, named_runs(results)))}
        parts = {"has_tags": any(each.tags for each in results), "agreement": self._studies and _AGREEMENT}
        return page("site", _SCRIPTS, data, in_site=True, notes=notes, **parts, **context)

    def _run_script(self, name: str) -> str:
        """Return a run's data as a script, since a page that is opened from a disk may load nothing else."""
        result = self._runs[name]
        try:
            details = run_page.run_details(result, has_texts=self._has_texts)
        except Exception as error:
            details = {"error": f"The samples of {result.path} cannot be read: {fault(error, result.path)}"}
            _log.warning("%s", details["error"])
        # A browser parses JSON in a string about twice as fast as the same data written as code.
        text = json.dumps(details, separators=(",", ":"), check_circular=False)
        return f'runLoaded("{name}", JSON.parse({json.dumps(text)}));\n'


def write_site(site: Site, folder: Path) -> None:
    """Delete any earlier copy, whose texts may no longer be meant for the public, and write the files."""
    try:
        pages = [path for name in (INDEX, _AGREEMENT) if (path := folder / name).exists()]
        if foreign := next((path for path in pages if _OUR_MARK not in path.read_bytes()), None):
            raise InputError(f"{foreign} was not written by `harness view`. Move it away, or choose another folder.")
        for path in [*pages, *(path for path in folder.glob("runs/*") if _RUN_FILE.fullmatch(f"runs/{path.name}"))]:
            path.unlink()
        for name in site.names:
            replace_file(folder / name, site.file(name))
    except OSError as error:
        raise InputError(f"cannot write the site to {folder}: {error.strerror}. Choose another folder.") from None
