"""Tells a network file system from a local disk."""

from pathlib import Path

MOUNTS = Path("/proc/self/mounts")
_NETWORK = ("nfs", "cifs", "smb", "lustre", "gpfs", "beegfs", "ceph", "afs", "9p", "fuse", "panfs", "wekafs")


def on_network(folder: Path) -> bool:
    """Known on Linux, and for Windows shares. Elsewhere SQLite's own error is passed on."""
    folder = folder.resolve()
    if not MOUNTS.exists():
        return folder.drive.startswith("\\\\")
    mounts = (line.split() for line in MOUNTS.read_text(errors="replace").splitlines())
    kinds = {Path(place.replace("\\040", " ")): kind for _, place, kind, *_ in mounts}
    return next((kinds[p] for p in (folder, *folder.parents) if p in kinds), "").startswith(_NETWORK)
