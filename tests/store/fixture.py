"""Makes the stored run that later releases must open. Run it once for each new format."""

import shutil
import tempfile
from pathlib import Path

from agentcf.store.schema import FORMAT
from tests.support.models import Overlap
from tests.support.running import exported, run
from tests.support.shop import shop

if __name__ == "__main__":
    (kept := Path(__file__).parent / "formats" / f"format-{FORMAT}").mkdir(parents=True)
    with tempfile.TemporaryDirectory() as folder:
        finished = run(folder, Overlap(), data=shop(users=9, items=36, length=5), rankers="B,pop")
        for name in ("journal.db", "scenario.yaml", "results.json"):
            shutil.copy(finished.folder / name, kept)
        (kept / "memories.jsonl").write_text(exported(finished) + "\n")
