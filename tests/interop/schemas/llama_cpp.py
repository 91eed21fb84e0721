"""Checks that llama.cpp compiles each declaration into a grammar. Usage: llama_cpp.py URL TOOLS.json"""

import json
import sys
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

# Tools per request, so that a prompt fits a small context.
BATCH = 6
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def refusal(url: str, tools: list[dict[str, Any]]) -> str | None:
    """Hangs up at the first report of progress, which comes once the grammar is built."""
    messages = [{"role": "user", "content": "Hi."}]
    body = {"messages": messages, "tools": tools, "max_tokens": 1, "stream": True, "return_progress": True}
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(f"{url}/v1/chat/completions", json.dumps(body).encode(), headers)
    try:
        with OPENER.open(request, timeout=300) as reply:
            first = reply.readline().decode()
            return first if '"error"' in first else None
    except urllib.error.HTTPError as error:
        return error.read().decode()


def main(url: str, path: str) -> None:
    inner = {"type": "object", "properties": {"text": {"type": "string", "maxLength": 2000, "pattern": "^a"}}}
    control = {"name": "control", "description": "", "parameters": {"type": "object", "properties": {"inner": inner}}}
    if refusal(url, [{"type": "function", "function": control}]) is None:
        sys.exit("the server took a pattern without anchors, so this check would prove nothing")

    tools = json.loads(Path(path).read_text())
    for number, tool in enumerate(tools):
        tool["function"]["name"] += f"_{number}"
    faults = []
    for start in range(0, len(tools), BATCH):
        batch = tools[start : start + BATCH]
        if together := refusal(url, batch):
            alone = [f"{json.dumps(tool)}\n  {why}" for tool in batch if (why := refusal(url, [tool]))]
            faults += alone or [f"tools {start} to {start + BATCH - 1} together: {together}"]
    if faults:
        sys.exit("\n".join(faults))
    print(f"llama.cpp takes all {len(tools)} declarations")


if __name__ == "__main__":
    main(*sys.argv[1:])
