"""Drives two gateways with the official Python client: check.py GATEWAY EXAMPLE WORK_FOLDER"""

import os
import subprocess
import sys
from pathlib import Path

import anyio
from mcp import Client, MCPError, StdioServerParameters, types


def text(result: types.CallToolResult) -> str:
    block = result.content[0]
    assert isinstance(block, types.TextContent), result
    return block.text


class Person:
    """Answers the gateway's requests for approval as told."""

    def __init__(self) -> None:
        self.approves = True
        self.asked = 0

    async def __call__(self, context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        self.asked += 1
        return types.ElicitResult(action="accept", content={"approve": self.approves})


def connect(gateway: str, person: Person, *options: str, mode: str = "auto") -> Client:
    server = StdioServerParameters(command=gateway, args=["mcp", "--as", "admin", *options], env=dict(os.environ))
    return Client(server, mode=mode, elicitation_callback=person)


async def names(client: Client) -> set[str]:
    return {tool.name for tool in (await client.list_tools()).tools}


async def succeeds(client: Client, tool: str, **arguments: object) -> str:
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, (tool, result)
    return text(result)


async def is_unknown(client: Client, tool: str, **arguments: object) -> bool:
    try:
        await client.call_tool(tool, arguments)
    except MCPError as error:
        return error.error.message.startswith("Unknown tool")
    return False


async def check_flows(gateway: str, work: Path) -> None:
    person, site, memory = Person(), work / "site", work / "memory.jsonl"
    (site / "config.rs").write_text("const DISCOUNT: &str = \"SPRING-7\";")

    def entity(observation: str) -> list[dict[str, object]]:
        return [{"name": observation, "entityType": "note", "observations": [observation]}]

    async with connect(gateway, person, "--zone", "local") as client:
        assert len(await names(client)) == 37
        assert "+09:00" in await succeeds(client, "get_current_time", timezone="Asia/Tokyo")
        await succeeds(client, "create_entities", entities=entity("harmless"))
        assert "harmless" in await succeeds(client, "read_graph")

        content = await succeeds(client, "read_text_file", path=str(site / "config.rs"))
        assert content.count("SPRING-7") == 1 and "config.rs" in await succeeds(client, "git_status", repo_path=str(site))
        print("a read of each server: ok")

        asked = person.asked
        refused = await client.call_tool("create_entities", {"entities": entity(content)})
        assert refused.is_error and "no approval can change that" in text(refused), refused
        assert person.asked == asked and "SPRING-7" not in memory.read_text()
        print("a file's content is refused to the upstream that is trusted less: ok")

        person.approves = False
        assert (await client.call_tool("write_file", {"path": str(site / "new.txt"), "content": "a"})).is_error
        assert not (site / "new.txt").exists()
        person.approves = True
        await succeeds(client, "write_file", path=str(site / "new.txt"), content="approved")
        assert (site / "new.txt").read_text() == "approved" and person.asked == asked + 2
        print("a write runs only when approved: ok")

        edit = {"path": str(site / "new.txt"), "edits": [{"oldText": "approved", "newText": "edited"}]}
        misspelt = await client.call_tool("edit_file", {**edit, "dry_run": True})
        assert misspelt.is_error and "did you mean `dryRun`?" in text(misspelt) and person.asked == asked + 2
        assert "+edited" in await succeeds(client, "edit_file", **edit, dryRun=True)
        assert (site / "new.txt").read_text() == "approved"
        print("a write refuses a key that its schema does not name: ok")


async def check_withholding(gateway: str, work: Path) -> None:
    async with connect(gateway, Person(), "--zone", "externalGlobal") as client:
        listed = await names(client)
        assert "read_graph" in listed and "read_text_file" not in listed, listed
        assert await is_unknown(client, "read_text_file", path=str(work / "site" / "config.rs"))
    print("a tool above the client's ceiling is withheld: ok")

    # The time server writes its zone into its schemas, so another zone is a changed definition.
    moved = work / "moved.toml"
    moved.write_text((work / "policy.toml").read_text().replace('"UTC"', '"Europe/Berlin"'))
    async with connect(gateway, Person(), "--zone", "externalGlobal", "--policy", str(moved)) as client:
        assert await is_unknown(client, "get_current_time", timezone="UTC")
        assert "get_current_time" not in await names(client)
    check = subprocess.run([gateway, "upstream", "check", "time", "--policy", moved], capture_output=True, text=True)
    assert check.returncode == 1 and "Europe/Berlin" in check.stdout, check
    print("a tool whose definition changed is withheld: ok")


async def check_example(example: str) -> None:
    for mode in ("auto", "legacy"):
        person = Person()
        async with connect(example, person, "--zone", "local", mode=mode) as client:
            assert await names(client) == {"list_notes", "add_note"} and await is_unknown(client, "erase_notes")
            await succeeds(client, "add_note", text="From Python.")
            assert (await succeeds(client, "list_notes")).endswith("From Python.") and person.asked == 1
        print(f"examples/gateway, {mode}: ok")


async def main(gateway: str, example: str, work: str) -> None:
    with anyio.fail_after(600):
        await check_flows(gateway, Path(work))
        await check_withholding(gateway, Path(work))
        await check_example(example)


if __name__ == "__main__":
    anyio.run(main, *sys.argv[1:])
