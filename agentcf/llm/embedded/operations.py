"""Writing, choosing, ranking and rating in terms of token likelihoods."""

import json
import math
import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

from agentcf.llm.embedded.engine import Engine, Generation, Tokens
from agentcf.llm.options import ModelOptions
from agentcf.llm.protocol import Field, Options, Rating, Recollection, Reply, Request, Writing
from agentcf.seeding import keyed

Pair = tuple[Tokens, Tokens]

CACHED_SCORES = 500_000
FREE_TEXT_PARAMETERS = 10**9
MOST_PHRASES = 3
PHRASE_ODDS = 6
PHRASE_TEMPERATURE = 2.5
RETRY_TEMPERATURE = 0.7
_PLACEHOLDER = "\ue000"


@dataclass
class Work:
    """What the engine must do for one request, and how its results become the reply's value."""

    sent: Any
    finish: Callable[[list[float], list[list[int]]], tuple[Any, Any]]
    """From the pairs' log-likelihoods and the written tokens, to the value and what lay behind it."""
    pairs: list[Pair] = field(default_factory=list)
    jobs: list[Generation] = field(default_factory=list)

    @property
    def longest(self) -> int:
        sizes = [len(a) + len(b) for a, b in self.pairs] + [len(j.prompt) + j.limit for j in self.jobs]
        return max(sizes, default=0)


class Operations:
    def __init__(self, tokenizer: Any, engine: Engine, options: ModelOptions) -> None:
        self.tokenizer, self.engine, self.options = tokenizer, engine, options
        large = engine.parameters >= FREE_TEXT_PARAMETERS
        self.free_text = large if options.free_text is None else options.free_text
        self.encode = lru_cache(50_000)(self._encode)
        self.scores: dict[int, float] = {}
        turn = [{"role": "user", "content": _PLACEHOLDER}]
        framed = (tokenizer.bos_token or "") + _PLACEHOLDER + "\n\n"
        if tokenizer.chat_template:
            framed = tokenizer.apply_chat_template(
                turn, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        self.opening, self.closing = (
            tuple(tokenizer.encode(part, add_special_tokens=False)) for part in framed.split(_PLACEHOLDER)
        )
        self.start = tuple(token for token in tokenizer.encode("")[:1] if token == tokenizer.bos_token_id)
        self.special = set(tokenizer.all_special_ids) | set(tokenizer.added_tokens_decoder)
        self.piece = lru_cache(None)(lambda token: tokenizer.decode([token]))

    def _encode(self, text: str) -> Tokens:
        """A title that spells a control token stays text."""
        return tuple(self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True))

    def chat(self, prompt: str, lead: str = "") -> Tokens:
        return self.opening + self.encode(prompt) + self.closing + self.encode(lead)

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        works = [self.work(request) for request in requests]
        fitting = [work for work in works if work.longest <= self.engine.context]
        if len(self.scores) > CACHED_SCORES:
            self.scores.clear()
        new = list({pair: None for work in fitting for pair in work.pairs if hash(pair) not in self.scores})
        self.scores.update(zip(map(hash, new), map(sum, self.engine.score(new)), strict=True))
        written = iter(self.engine.generate([job for work in fitting for job in work.jobs]))
        replies = []
        for work in works:
            if work.longest > self.engine.context:
                problem = f"the prompt needs {work.longest} tokens and the model holds {self.engine.context}"
                replies.append(Reply(None, sent=work.sent, problem=problem))
                continue
            scores = [self.scores[hash(pair)] for pair in work.pairs]
            texts = [next(written) for _ in work.jobs]
            if not all(map(math.isfinite, scores)):
                replies.append(Reply(None, sent=work.sent, problem="the model's scores were not finite"))
                continue
            value, raw = work.finish(scores, texts)
            contexts = {context for context, _ in work.pairs} | {job.prompt for job in work.jobs}
            read = sum(map(len, contexts)) + sum(len(rest) for _, rest in work.pairs)
            replies.append(
                Reply(value, json.dumps(raw, ensure_ascii=False), work.sent, read, sum(map(len, texts)))
            )
        return replies

    def work(self, request: Request) -> Work:
        if isinstance(request, Recollection):
            return self._recall(request)
        if isinstance(request, Options):
            return self._weigh(request)
        if isinstance(request, Rating):
            return self._rate(request)
        assert isinstance(request, Writing)
        return self._write(request)

    def _weigh(self, request: Options) -> Work:
        """Small models answer "A or B?" by position. Instead: after which option is this user likeliest?

        By Bayes' rule that orders the options as their likelihood given the user, less their
        likelihood given nobody in particular. The scored words are the same for every option.
        """
        evidence = self.encode(" " + request.evidence)
        return Work(
            {"contexts": request.contexts, "scored": request.evidence},
            lambda scores, _: (scores, [round(score, 3) for score in scores]),
            [(self.start + self.encode(context), evidence) for context in request.contexts],
        )

    def _recall(self, request: Recollection) -> Work:
        """Bayes' rule from the other side: long memories are read once, not once after every option."""
        count = len(request.options)

        def finish(scores: list[float], _: object) -> tuple[Any, Any]:
            gains = [given - usual for given, usual in zip(scores, scores[count:], strict=False)]
            return gains, [round(gain, 3) for gain in gains]

        contexts = [self.start + self.encode(context) for context in request.contexts]
        pairs = [(context, self.encode(" " + option)) for context in contexts for option in request.options]
        return Work({"contexts": request.contexts, "scored": request.options}, finish, pairs)

    def _rate(self, request: Rating) -> Work:
        count = len(request.answers)

        def finish(scores: list[float], _: object) -> tuple[Any, Any]:
            leaning = scores[count:] or [0.0] * count
            odds = [score - usual for score, usual in zip(scores, leaning, strict=False)]
            weights = [math.exp(x - max(odds)) for x in odds]
            chances = [weight / sum(weights) for weight in weights]
            value = sum(n * chance for n, chance in enumerate(chances)) / (count - 1)
            return value, {answer: round(p, 4) for answer, p in zip(request.answers, chances, strict=True)}

        prompts = list(filter(None, (request.prompt, request.neutral)))
        pairs = [(self.chat(prompt), self.encode(answer)) for prompt in prompts for answer in request.answers]
        return Work({"contexts": prompts, "scored": request.answers}, finish, pairs)

    def _write(self, request: Writing) -> Work:
        composed = [f for f in request.fields if f.phrases and not self.free_text]
        free = [f for f in request.fields if f not in composed]

        def finish(scores: list[float], written: list[list[int]]) -> tuple[Any, Any]:
            remaining = iter(scores)
            weighed = {
                f.name: {phrase: _weight(next(remaining), seen) for phrase, seen in f.phrases}
                for f in composed
            }
            texts = {f.name: f.opening + self.tokenizer.decode(t) for f, t in zip(free, written, strict=True)}
            value = {f.name: _compose(weighed[f.name], f.words) for f in composed}
            return value | {name: _whole_sentences(text) for name, text in texts.items()}, weighed | texts

        prompts = {f.name: f.prompt or request.prompt for f in request.fields}
        pairs = [
            (self.chat(prompts[f.name], f.lead), self.encode(" " + p)) for f in composed for p, _ in f.phrases
        ]
        jobs = [self._generation(prompts[f.name], f, request.attempt) for f in free]
        sent = [{"prompt": prompts[f.name], "lead": f.lead or f.opening} for f in request.fields]
        return Work(sent, finish, pairs, jobs)

    def _generation(self, prompt: str, wanted: Field, attempt: int) -> Generation:
        heat = max(self.options.temperature or 0.0, RETRY_TEMPERATURE if attempt else 0.0)
        pick = partial(self._pick, heat, keyed(attempt, prompt, wanted.lead))
        return Generation(self.chat(prompt, wanted.lead or wanted.opening), 8 + wanted.words * 4 // 3, pick)

    def _pick(
        self, heat: float, rng: random.Random, written: list[int], tokens: list[int], logits: list[float]
    ) -> int | None:
        """One paragraph, with no run of four tokens twice: small models fall into loops."""
        tail = written[-3:]
        looping = {written[n + 3] for n in range(len(written) - 3) if written[n : n + 3] == tail}

        def ends(token: int) -> bool:
            return token in self.special or "\n" in self.piece(token)

        # A sentence that is about to loop has run its course.
        if tokens[0] in looping and re.search(r"[.!?]", "".join(map(self.piece, written))):
            return None
        started = len(written) > 2
        allowed = [
            n for n, token in enumerate(tokens) if token not in looping and (started or not ends(token))
        ]
        if not allowed:
            return None
        place = allowed[0]
        if heat:
            place = rng.choices(allowed, [math.exp((logits[n] - logits[place]) / heat) for n in allowed])[0]
        return None if ends(tokens[place]) else tokens[place]


def _weight(likelihood: float, seen: int) -> float:
    """Small models cannot count: left alone, they put one "crime" above five "drama"."""
    return round(likelihood / PHRASE_TEMPERATURE + math.log(seen), 3)


def _compose(weighed: dict[str, float], words: int) -> str:
    """The likeliest phrases, less those that add no word to the ones before."""
    chosen: list[str] = []
    said: set[str] = set()
    floor = max(weighed.values()) - math.log(PHRASE_ODDS)
    for phrase in sorted(weighed, key=weighed.__getitem__, reverse=True):
        parts = set(re.findall(r"\w+", phrase.lower()))
        fits = len(" ".join([*chosen, phrase]).split()) < words
        if not chosen or (
            weighed[phrase] >= floor and fits and not parts <= said and len(chosen) < MOST_PHRASES
        ):
            chosen.append(phrase)
            said |= parts
    return " and ".join(filter(None, (", ".join(chosen[:-1]), chosen[-1])))


def _whole_sentences(text: str) -> str:
    ends = list(re.finditer(r"[.!?][\"')]?(?=\s|$)", text))
    return text[: ends[-1].end()] if ends else text
