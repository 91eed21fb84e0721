"""Runs the official Python client against the fixture server: check.py FIXTURE_BINARY URL"""

import sys

import anyio
from mcp import Client, MCPError, StdioServerParameters, types

Server = StdioServerParameters | str
REVISIONS = {"auto": "2026-07-28", "legacy": "2025-11-25"}


def text(result: types.CallToolResult) -> str:
    block = result.content[0]
    assert isinstance(block, types.TextContent), result
    return block.text


async def names(client: Client) -> set[str]:
    return {tool.name for tool in (await client.list_tools()).tools}


async def refusal(client: Client, name: str) -> tuple[int, str]:
    try:
        await client.call_tool(name, {})
    except MCPError as error:
        return error.error.code, error.error.message
    raise AssertionError(f"{name} was not refused")


async def check_reads(server: Server, mode: str) -> None:
    async with Client(server, mode=mode) as client:
        assert client.protocol_version == REVISIONS[mode], client.protocol_version
        listed = await names(client)
        assert "count" in listed and not listed & {"get_env", "add"}, listed
        unknown = await refusal(client, "no_such_tool")
        assert unknown == await refusal(client, "get_env") == await refusal(client, "add")

        assert text(await client.call_tool("print", {})) == "Printed."
        assert (await client.call_tool("count", {"below": 3})).structured_content == {"result": [0, 1, 2]}
        assert (await client.call_tool("count", {"below": 60000})).is_error
        assert (await client.call_tool("count", {"below": "many"})).is_error
        assert text(await client.call_tool("test_error_handling", {})) == "The tool failed."
        mixed = await client.call_tool("test_multiple_content_types", {})
        assert [block.type for block in mixed.content] == ["text", "resource", "image"], mixed

        reports: list[float] = []

        async def report(progress: float, total: float | None, message: str | None) -> None:
            reports.append(progress)

        await client.call_tool("test_tool_with_progress", {}, progress_callback=report)
        assert reports == [0, 50, 100], reports


async def check_approval(server: Server, mode: str) -> None:
    answers = [True, False, True]

    async def ask(context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        assert '{"amount":2}' in params.message, params.message
        assert "the conversation may hold" in params.message and "may be incomplete" in params.message, params.message
        return types.ElicitResult(action="accept", content={"approve": answers.pop()})

    async with Client(server, mode=mode, elicitation_callback=ask) as client:
        assert "add" in await names(client)
        first, denied, second = [await client.call_tool("add", {"amount": 2}) for _ in range(3)]
        assert denied.is_error and not answers, denied
        assert int(text(second)) == int(text(first)) + 2, (first, second)


async def check_list_change(server: Server) -> None:
    async with Client(server) as client, client.listen(tools_list_changed=True) as changes:
        for on in (False, True):
            await client.call_tool("switch_print", {"on": on})
            await anext(changes)
            assert ("print" in await names(client)) == on


async def main(fixture: str, url: str) -> None:
    servers: dict[str, Server] = {"stdio": StdioServerParameters(command=fixture, args=["stdio"]), "http": url}
    for transport, server in servers.items():
        with anyio.fail_after(120):
            for mode, revision in REVISIONS.items():
                await check_reads(server, mode)
                await check_approval(server, mode)
                print(f"python, {transport}, {revision}: ok")
            await check_list_change(server)


if __name__ == "__main__":
    anyio.run(main, *sys.argv[1:])
