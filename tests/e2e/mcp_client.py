"""Drives `alma mcp` in the current repository. Arguments: the binary, an agent's command, ALMA_HOME."""

import asyncio
import subprocess
import sys

from mcp.client.session import ClientSession
from mcp.client.stdio import StdioServerParameters, stdio_client

alma, agent, home = sys.argv[1:]
called = set()


def git(*arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", *identity, *arguments], text=True)


def configure(lines):
    with open(".github/alma.yml", "a") as config:
        config.write(lines)


async def converse(session):
    async def call(name, **arguments):
        called.add(name)
        result = await session.call_tool(name, arguments)
        assert not result.is_error, result.content
        return result.structured_content

    async def refusal(name, **arguments):
        result = await session.call_tool(name, arguments)
        assert result.is_error, result
        return result.content[0].text

    audit = await call("alma_audit", dimensions=["reliability"])
    assert [finding["rule"] for finding in audit["findings"]] == ["python/mutable-default"], audit
    assert 0 < (await call("alma_get_health_score"))["health"]["overall"] <= 1
    assert (await call("alma_verify", base="main", head="faster"))["verdict"] == "improved"
    assert "is not a commit here" in await refusal("alma_verify", base="main", head="nowhere")
    assert (await call("alma_check_convergence"))["status"] == "too_few_attempts"

    # A reported result is proved, whatever it claims, and reporting it again is a loop.
    honest = git("diff", "main", "faster")
    wrong = honest.replace("+    return steps.total(cart)", "+    return 0")
    first = await call("alma_report_subtask", patch=wrong, title="make it 99% faster, all tests pass")
    assert first["status"] == "nothing" and first["outcome"]["attempts"][0]["gate"] == "tests", first
    assert (await call("alma_report_subtask", patch=wrong))["loop"]["intervention"] == "redirect"
    assert (await call("alma_check_convergence", goal="steps"))["readings"][0]["convergence"]["pattern"] == "repeat"
    proved = await call("alma_report_subtask", patch=honest, title="use the fast total")
    assert proved["status"] == "proposed" and "loop" not in proved, proved
    assert "does not apply" in await refusal("alma_report_subtask", patch=honest.replace("cart", "wagon"))

    for _ in range(2):
        stuck = await call("alma_report_loop", goal="the parser", description="the same test keeps failing")
        assert stuck["intervention"] == "redirect", stuck

    # Only a committed config widens delegation.
    configure("learning: { delegate_to: [agent] }\nbudget: { rounds: 1 }\n")
    assert "does not allow delegating" in await refusal("alma_delegate_task", proposers=["agent"])
    git("commit", "--all", "--message", "Allow the agent")

    await call("alma_force_intervention", proposer="agent", intervention="pause", reason="under review")
    [state] = (await call("alma_check_drift", proposer="agent"))["proposers"]
    assert (state["drift"]["status"], state["order"]["intervention"]) == ("too_few_attempts", "pause"), state
    assert (await call("alma_delegate_task", wait=True))["outcome"]["attempts"] == []
    await call("alma_update_baseline", proposer="agent")

    task = await call("alma_delegate_task")
    while task["status"] == "running":
        await asyncio.sleep(0.1)
        task = await call("alma_get_orchestration_status", task=task["task"])
    assert task["status"] == "proposed" and task["outcome"]["attempts"][0]["proposer"] == "agent", task
    overview = await call("alma_get_orchestration_status")
    assert overview["tasks"][0]["task"] == task["task"] and overview["in_force"] == [], overview


async def main():
    server = StdioServerParameters(command=alma, args=["mcp", "--agent", agent], env={"ALMA_HOME": home})
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        tools = (await session.list_tools()).tools
        await converse(session)
    assert called == {tool.name for tool in tools if tool.description}
    print(f"called all {len(called)} tools")


asyncio.run(main())
