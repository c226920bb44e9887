"""Loading from the Hugging Face hub or a folder."""

from collections.abc import Callable
from typing import Any

from agentcf.errors import AgentCFError


def from_hub(load: Callable[..., Any], name: str, **options: Any) -> Any:
    import transformers

    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        try:
            # A copy on disk is used as it is: no waiting on the network, and no change of weights mid-run.
            return load(name, local_files_only=True, **options)
        except (OSError, ValueError):
            return load(name, **options)
    except (OSError, ValueError) as error:
        raise AgentCFError(
            f"The model {name} cannot be loaded: {str(error).splitlines()[0][:300]} "
            "Check the name and the network, or give a folder that holds the model."
        ) from error
