"""Joins the Ray cluster that `RAY_ADDRESS` names, or starts one that keeps to this machine."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from agentcf.errors import AgentCFError


def connect() -> Any:
    """The `ray` module, initialised."""
    local = not os.environ.get("RAY_ADDRESS")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if local:
        # Despite its name it holds on Linux too: the node's address is 127.0.0.1, and no route is probed.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    try:
        import ray
    except ImportError:
        raise AgentCFError("Workers need Ray. Install agentcf with its `ray` extra.") from None
    if not ray.is_initialized():
        if local:
            _start(ray)
        else:
            ray.init(log_to_driver=False, logging_level="error")
    return ray


def _start(ray: Any) -> None:
    # Even with usage reports off, Ray asks cloud metadata addresses unless its home holds this file.
    home = Path(tempfile.mkdtemp(prefix="agentcf-ray-"))
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    real = str(Path.home())
    os.environ.setdefault("XDG_CACHE_HOME", str(Path(real, ".cache")))
    os.environ["HOME"] = str(home)
    try:
        ray.init(address="local", include_dashboard=False, log_to_driver=False, logging_level="error")
    finally:
        os.environ["HOME"] = real
