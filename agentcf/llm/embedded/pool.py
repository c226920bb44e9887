"""The embedded model as a pool of Ray actors. They only answer; the caller keeps the journal."""

import asyncio
from typing import Any

from agentcf.errors import AgentCFError
from agentcf.llm.cluster import connect
from agentcf.llm.embedded.model import EmbeddedModel, open_operations
from agentcf.llm.options import ModelOptions
from agentcf.llm.protocol import Reply, Request, Unavailable


class Worker:
    def __init__(self, options: dict[str, Any], threads: int) -> None:
        self.options, self.threads = ModelOptions(**options), threads
        self.operations: Any = None

    def answer(self, requests: list[Request]) -> list[Reply] | str:
        """The replies, or the message of an error that users should read."""
        import torch

        torch.set_num_threads(self.threads)
        try:
            self.operations = self.operations or open_operations(self.options)
        except AgentCFError as error:
            return str(error)
        replies: list[Reply] = self.operations.answer(requests)
        return replies


class PooledModel(EmbeddedModel):
    def __init__(self, options: ModelOptions) -> None:
        super().__init__(options)
        self.ray = connect()
        count, held = options.workers or 1, self.ray.cluster_resources()
        gpus = 0 if options.device == "cpu" else int(held.get("GPU", 0))
        widest = max(node["Resources"].get("CPU", 0) for node in self.ray.nodes())
        cpus = min(widest, held.get("CPU", 0) // count)
        if cpus < 1:
            raise AgentCFError(f"model.workers is {count}, and the cluster has {held.get('CPU', 0):g} cores.")
        share = 1 / -(-count // gpus) if gpus else 0
        actor = self.ray.remote(num_cpus=cpus, num_gpus=share, max_restarts=-1)(Worker)
        self.workers = [actor.remote(options.model_dump(), int(cpus)) for _ in range(count)]

    async def answer(self, requests: list[Request]) -> list[Reply]:
        size = -(-len(requests) // len(self.workers))
        shares = [requests[start : start + size] for start in range(0, len(requests), size)]
        asked = [worker.answer.remote(share) for worker, share in zip(self.workers, shares, strict=False)]
        replies = []
        for outcome in await asyncio.gather(*asked, return_exceptions=True):
            if isinstance(outcome, self.ray.exceptions.RayActorError | self.ray.exceptions.OutOfMemoryError):
                # Ray restarts the actor, and the caller asks again.
                raise Unavailable("A worker was lost", wait=1.0)
            if isinstance(outcome, BaseException | str):
                raise AgentCFError(outcome) if isinstance(outcome, str) else outcome
            replies += outcome
        return replies

    async def close(self) -> None:
        await super().close()
        for worker in self.workers:
            self.ray.kill(worker)
