"""`agentcf model`."""

from typing import Annotated

from typer import Argument, Typer

from agentcf.cli.arguments import BaseUrl, Set, settings_from
from agentcf.errors import AgentCFError

app = Typer(help="Check a model.", no_args_is_help=True)


@app.command()
def check(
    name: Annotated[str, Argument(metavar="NAME", help="local/HUB_ID, openai/NAME or provider/NAME.")],
    base_url: BaseUrl = None,
    settings: Set = None,
) -> None:
    """Try the address, key, schema, parameters, long prompts and position bias, in 22 requests."""
    from agentcf.blocking import finish
    from agentcf.cli.views import show_facts
    from agentcf.llm import check
    from agentcf.scenario import Scenario
    from agentcf.scenario_file import load_scenario

    options = load_scenario(Scenario(), {"model.name": name} | settings_from(settings, base_url)).model
    findings = finish(check.check(options))
    show_facts(name, [(finding.subject, finding.verdict) for finding in findings])
    if faults := [finding.subject for finding in findings if not finding.fine]:
        raise AgentCFError(f"{name} is not fit for a run as it stands. See above: {', '.join(faults)}.")
