"""The viewer's pages. Each request opens the journal afresh, so a run in progress shows as it stands."""

import threading
import time
from collections.abc import Awaitable, Callable
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import FastAPI, Query, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, PackageLoader

from agentcf import inspecting
from agentcf.errors import AgentCFError
from agentcf.llm.options import ModelOptions
from agentcf.llm.prices import price
from agentcf.memory import word_changes
from agentcf.report.pages import environment, learning_curve
from agentcf.runs import Run
from agentcf.store.reader import Reader
from agentcf.store.records import Kind
from agentcf.viewer import listing
from agentcf.viewer.taste_map import taste_map

POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'self'; connect-src 'self'; img-src data:; "
    "form-action 'self'; frame-ancestors 'none'"
)
Page = Annotated[int, Query(ge=0, le=10**9)]


def link(kind: str, name: str) -> str:
    """Ids go in the query, where a slash or a dot means nothing."""
    return f"/agent?{urlencode({'kind': kind, 'id': name})}"


def viewer(folder: str | Path) -> FastAPI:
    run = Run(folder)
    app = FastAPI(openapi_url=None, default_response_class=HTMLResponse)
    # A page elsewhere could otherwise point a name of its own at this address, and read the run.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    templates = environment().overlay(
        loader=ChoiceLoader([PackageLoader(f"agentcf.{p}") for p in ("viewer", "report")])
    )
    templates.globals.update(link=link, word_changes=word_changes)
    for name in templates.list_templates():
        templates.get_template(name)
    recommenders: dict[int, Any] = {}
    loading = threading.Lock()

    def page(journal: Reader, name: str, /, **values: Any) -> str:
        experiments = [
            key.removeprefix("results ")
            for (key,) in journal.rows("SELECT key FROM meta WHERE key LIKE 'results %'")
        ]
        return templates.get_template(name).render(
            values, run=run.folder.resolve().name, experiments=experiments
        )

    @app.middleware("http")
    async def guard(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
        response = await respond(request)
        response.headers.update({"Content-Security-Policy": POLICY, "X-Content-Type-Options": "nosniff"})
        return response

    @app.exception_handler(AgentCFError)
    def refuse(_: Request, error: AgentCFError) -> Response:
        return HTMLResponse(
            templates.get_template("missing.html").render(error=error, run="", experiments=()), 404
        )

    @app.get("/")
    def overview() -> str:
        with run.read() as journal:
            scenario, usage, state = journal.meta("scenario"), journal.usage(), journal.meta("state") or {}
            known = scenario and price(ModelOptions(**scenario["model"]))
            return page(
                journal,
                "overview.html",
                scenario=scenario,
                data=journal.meta("dataset"),
                state=state,
                quiet=time.time() - state.get("at", 0),
                usage=usage,
                cost=known and known.of(usage["prompt_tokens"], usage["completion_tokens"]),
                counts=journal.step_counts() | listing.counts(journal),
                results=journal.meta("results"),
                edits=journal.meta("edits") or (),
                curve=learning_curve(journal),
                agents=inspecting.examples(journal),
            )

    @app.get("/agents")
    def agents(kind: Kind = "user", number: Page = 0) -> str:
        with run.read() as journal:
            rows = listing.agents(journal, kind, "", number)
            more = (number + 1) * listing.PAGE < listing.counts(journal)[f"{kind}s"]
            return page(
                journal,
                "agents.html",
                kind=kind,
                number=number,
                rows=rows,
                more=more,
                map=taste_map(journal, kind, link),
            )

    @app.get("/search")
    def search(q: str = "") -> str:
        with run.read() as journal:
            found = inspecting.search(journal, q, listing.PAGE) if q.strip() else []
            named = [*listing.agents(journal, "user", q, 0), *listing.agents(journal, "item", q, 0)]
            return page(
                journal,
                "search.html",
                query=q,
                named=named,
                found=found,
                titles=listing.titles(journal, found),
            )

    @app.get("/agent")
    def agent(kind: Kind, id: str, number: Page = 0) -> str:
        with run.read() as journal:
            memory = inspecting.find(journal, id, kind)
            entries, more = listing.timeline(memory, number)
            titles = listing.titles(journal, [entry for entry, _ in entries])
            return page(
                journal, "agent.html", agent=memory, entries=entries, titles=titles, number=number, more=more
            )

    @app.get("/trace")
    def trace(kind: Kind, id: str, phrase: str) -> str:
        with run.read() as journal:
            chain = inspecting.trace(journal, inspecting.find(journal, id, kind), phrase)
            origin = inspecting.origin(journal, chain, phrase)
            return page(
                journal,
                "trace.html",
                phrase=phrase,
                chain=chain,
                origin=origin,
                titles=listing.titles(journal, chain),
            )

    @app.get("/step/{number}")
    def step(number: int) -> str:
        found, calls = run.step(number)
        with run.read() as journal:
            items = journal.items([item for item in (found.item, found.negative) if item])
            titles = {item.id: item.title for item in items.values()}
            return page(journal, "step.html", step=found, calls=calls, items=items, titles=titles)

    @app.get("/experiment")
    def experiment(name: str) -> str:
        with run.read() as journal:
            if (results := journal.meta(f"results {name}")) is None:
                raise AgentCFError(f"This run has no results of '{name}'.")
            return page(journal, "experiment.html", name=name, results=results)

    @app.get("/recommendations")
    def recommendations(id: str) -> str:
        """A part of a user's page. It comes after the rest, because the first one loads the population."""
        from agentcf.recommending import Recommender

        with run.read() as journal, loading:
            if (version := journal.rows("SELECT max(id) FROM memories")[0][0]) not in recommenders:
                recommenders.clear()
                recommenders[version] = Recommender(journal, keep=False)
            return page(journal, "recommendations.html", picks=recommenders[version].recommend(id, 5))

    @app.get("/viewer.js")
    def script() -> Response:
        return Response((files("agentcf.viewer") / "viewer.js").read_bytes(), media_type="text/javascript")

    return app
