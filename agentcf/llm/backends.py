"""From a model's name to its back end. Each loads its libraries only when it is first asked something."""

from agentcf.llm.options import ModelOptions
from agentcf.llm.protocol import Model


def open_model(options: ModelOptions) -> Model:
    if options.workers:
        from agentcf.llm.embedded.pool import PooledModel

        return PooledModel(options)
    if options.embedded:
        from agentcf.llm.embedded.model import EmbeddedModel

        return EmbeddedModel(options)
    from agentcf.llm.chat import ChatModel
    from agentcf.llm.transports import LiteLLMTransport, OpenAITransport

    transport = OpenAITransport if options.name.startswith("openai/") else LiteLLMTransport
    return ChatModel(transport(options), options)
