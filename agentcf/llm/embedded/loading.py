"""Loads a causal model for the hardware at hand."""

import ctypes
import platform
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from agentcf.errors import AgentCFError
from agentcf.llm.embedded import attention
from agentcf.llm.embedded.engine import Engine
from agentcf.llm.hub import from_hub
from agentcf.llm.options import ModelOptions


def device_for(options: ModelOptions) -> str:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if options.device and not present[options.device]:
        raise AgentCFError(
            f"This PyTorch sees no {options.device} device. Leave model.device out to use the CPU."
        )
    return options.device or next(name for name, there in present.items() if there)


def dtype_for(options: ModelOptions, device: str) -> torch.dtype:
    if device == "cpu":
        features = torch.cpu.get_capabilities()
        native = bool(features.get("avx512_bf16") or features.get("amx_bf16"))
    else:
        native = device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    half = options.dtype == "bfloat16" if options.dtype else native
    return torch.bfloat16 if half else torch.float32


class PackedLinear(nn.Module):
    """A linear layer whose weights are laid out for oneDNN once, instead of on every call."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), 256)
        self.bias = layer.bias

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = torch.ops.mkldnn._linear_pointwise(x, self.packed, self.bias, "none", [], "")
        return out


def _keep_freed_memory() -> None:
    """glibc hands large blocks straight back to the kernel, and every layer then faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3
        mallopt(trim_threshold, 2**29)
        mallopt(top_pad, 2**27)
        mallopt(mmap_threshold, 2**25)


def load(options: ModelOptions) -> tuple[Any, Engine]:
    """The tokenizer and an engine."""
    name = options.name.removeprefix("local/")
    name = str(Path(name).expanduser()) if name.startswith("~") else name
    device = device_for(options)
    dtype = dtype_for(options, device)
    _keep_freed_memory()
    tokenizer = from_hub(transformers.AutoTokenizer.from_pretrained, name)
    model = from_hub(transformers.AutoModelForCausalLM.from_pretrained, name, dtype=dtype).to(device)
    probe = [tuple(tokenizer.encode(text)) for text in ("One, two, three, four", "One, two, buckle my shoe")]
    with torch.inference_mode():
        logits = [
            model(torch.tensor([p], device=device)).logits[0, :-1].float().log_softmax(-1) for p in probe
        ]
    parameters = model.num_parameters()
    model.set_attn_implementation(attention.NAME)
    # Without AVX-512, PyTorch's own product is a tenth faster than oneDNN's.
    wide = torch.cpu.get_capabilities().get("avx512_bf16" if dtype == torch.bfloat16 else "avx512_f")
    if device == "cpu" and wide and torch.backends.mkldnn.is_available():  # type: ignore[no-untyped-call]
        for module in list(model.modules()):
            for child, layer in module.named_children():
                if type(layer) is nn.Linear:
                    setattr(module, child, PackedLinear(layer))
    engine = Engine(model, parameters)
    # Layers that mix tokens outside attention would let packed prompts bleed into each other.
    try:
        packed = engine.score([(p[:1], p[1:]) for p in probe])
        gaps = [
            abs(got - float(plain[n, token]))
            for p, plain, scores in zip(probe, logits, packed, strict=True)
            for n, (token, got) in enumerate(zip(p[1:], scores, strict=True))
        ]
    except (TypeError, AttributeError, RuntimeError):
        gaps = [float("inf")]
    if not max(gaps) < (0.5 if dtype == torch.bfloat16 else 0.02):
        raise AgentCFError(
            f"{name}: the embedded engine does not reproduce this architecture ({model.config.model_type}). "
            "Serve it with vLLM, Ollama or llama.cpp, and use --model openai/NAME --base-url URL."
        )
    return tokenizer, engine
