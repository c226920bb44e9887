"""Public data sets by name, fetched from their publishers and kept in a cache."""

import os
from dataclasses import dataclass
from pathlib import Path

from agentcf.errors import AgentCFError, suggest
from agentcf.progress import Progress


@dataclass(frozen=True)
class Published:
    credit: str
    terms: str
    urls: tuple[str, ...]
    checksum: str | None = None
    """The publisher's own, for a data set of one file."""


def _movielens(name: str, md5: str | None) -> Published:
    return Published(
        "MovieLens, by GroupLens (Harper and Konstan 2015)",
        "For research, with a citation; no commercial use without permission. Its README has the rest.",
        (f"https://files.grouplens.org/datasets/movielens/{name}.zip",),
        md5 and f"md5:{md5}",
    )


def _cds(kind: str) -> Published:
    name = f"CDs-100-user-{kind}"
    root = f"https://raw.githubusercontent.com/RUCAIBox/AgentCF/71ff3b5/agentcf/dataset/{name}"
    parts = (f"{name}.{part}" for part in ("train.inter", "valid.inter", "test.inter", "random"))
    return Published(
        "A subset of Amazon CDs reviews, by Zhang et al. (2024)",
        "Apache-2.0, for academic use only.",
        tuple(f"{root}/{file}" for file in (*parts, "CDs.item")),
    )


def _amazon(category: str) -> Published:
    root = "https://huggingface.co/datasets/McAuley-Lab/Amazon-Reviews-2023/resolve/main/raw"
    return Published(
        "Amazon Reviews 2023, by the McAuley Lab (Hou et al. 2024)",
        "Published for research, with a citation; no licence is stated. A category can be several gigabytes.",
        (f"{root}/review_categories/{category}.jsonl", f"{root}/meta_categories/meta_{category}.jsonl"),
    )


_TWEETINGS = "https://raw.githubusercontent.com/sidooms/MovieTweetings/master/snapshots/100K"
PUBLISHED = {
    "ml-100k": _movielens("ml-100k", "0e33842e24a9c977be4e0107933c0723"),
    "ml-1m": _movielens("ml-1m", "c4d9eecfca2ab87c1945afe126590906"),
    "ml-latest-small": _movielens("ml-latest-small", None),
    "movietweetings-100k": Published(
        "MovieTweetings, by Dooms, De Pessemier and Martens (2013)",
        "MIT licence.",
        (f"{_TWEETINGS}/ratings.dat", f"{_TWEETINGS}/movies.dat"),
    ),
    "cds-dense": _cds("dense"),
    "cds-sparse": _cds("sparse"),
    "amazon-cds": _amazon("CDs_and_Vinyl"),
    "amazon-office": _amazon("Office_Products"),
    "amazon-gift-cards": _amazon("Gift_Cards"),
    "amazon-digital-music": _amazon("Digital_Music"),
    "amazon-magazines": _amazon("Magazine_Subscriptions"),
    "amazon-instruments": _amazon("Musical_Instruments"),
    "amazon-video-games": _amazon("Video_Games"),
}


def fetch(name: str, progress: Progress) -> Path:
    """The cached file or folder. `AGENTCF_DATA` moves the cache; `AGENTCF_MIRROR` serves NAME/FILE."""
    import pooch

    if name not in PUBLISHED:
        raise AgentCFError(f"There is no data set '{name}'. {suggest(name, PUBLISHED)}")
    published = PUBLISHED[name]
    folder = Path(os.environ.get("AGENTCF_DATA") or pooch.os_cache("agentcf")) / name
    files = {folder / url.rpartition("/")[2]: url for url in published.urls}
    progress.note(f"{published.credit}. Terms: {published.terms}")
    pooch.get_logger().setLevel("ERROR")
    for path, url in files.items():
        if not path.exists():
            mirror = os.environ.get("AGENTCF_MIRROR", "").rstrip("/")
            source = f"{mirror}/{name}/{path.name}" if mirror else url
            progress.note(f"Downloading {source}")
            try:
                pooch.retrieve(source, published.checksum, path.name, folder)
            except (OSError, ValueError) as error:
                cause = (
                    "its checksum is not the publisher's" if "hash" in str(error) else type(error).__name__
                )
                missing = " and ".join(address for file, address in files.items() if not file.exists())
                raise AgentCFError(
                    f"{name} could not be downloaded ({cause}). Fetch {missing} yourself, "
                    f"and put it in {folder}."
                ) from error
    return folder if len(files) > 1 else next(iter(files))
