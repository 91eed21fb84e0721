"""Prints a Rust suite with one test for each row of a file of faults. A row that it cannot check is an error."""

import json
import re
import sys
from pathlib import Path

ROWS = 22
REPLAYS = {"stream": "stream", "history": "history", "loop": "botched_call"}
DERIVES = "serde::Serialize, serde::Deserialize, schemars::JsonSchema"

TOOL = """
#[derive(Tool, {derives})]
{head}#[tool(name = "probe", group = groups::Content, effect = ReadOnly)]
#[data_class(PublicContent)]
struct Args{body}

impl Run for Args {{
    type State = Log;
    type Output = ();
    async fn call(self, cx: Cx<'_, Self>) -> Result<(), ToolError> {{
        cx.state().record("probe", &self)
    }}
}}

registry! {{ TOOLS for Log: [Args] }}
"""


def tool(sketch: str) -> str:
    """The sketch's items, with its struct `Args` made a tool that records what it gets."""
    lines = [line for line in sketch.splitlines() if not line.startswith("// ")]
    head = "".join(f"{line}\n" for line in lines if re.fullmatch(r"///.*|#\[.*\]", line))
    items: list[str] = []
    for line in lines:
        if line.startswith("struct Args"):
            described = head or "/// Record the arguments.\n"
            items.append(TOOL.format(derives=DERIVES, head=described, body=line.removeprefix("struct Args")))
        elif line.startswith("fn "):
            items.append(line)
        elif f"{line}\n" not in head:
            items.append(f"#[derive({DERIVES})]\n{line}")
    return "\n".join(items)


def module(number: int, line: str) -> str:
    row: dict[str, str] = json.loads(line)
    kind, items = row["kind"], ""
    if kind in REPLAYS:
        replay = f"replay::{REPLAYS[kind]}(&row)"
    elif kind == "mcp" and row["input"].startswith("POST "):
        replay = "replay::http_request(&row)"
    elif kind in ("schema", "arguments", "mcp") and "struct Args" in row["input"]:
        items, replay = tool(row["input"]), "replay::sketch(&row, &TOOLS)"
    else:
        sys.exit(f"row {number} is of a kind that has no replay: {kind}")
    return f"""
mod row_{number:02} {{
    use super::*;
    {items}
    #[tokio::test]
    async fn {kind}_is_right() {{
        let row = serde_json::from_str(r####"{line}"####).unwrap();
        {replay}.await;
    }}
}}"""


def main() -> None:
    lines = Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()
    if len(lines) < ROWS:
        sys.exit(f"expected at least {ROWS} rows, found {len(lines)}")
    print('#[path = "../interop/field-faults/replay.rs"]\nmod replay;\n')
    print("use replay::Log;\nuse serde::Deserialize;\nuse tool_core::prelude::*;")
    for number, line in enumerate(lines, 1):
        print(module(number, line))


if __name__ == "__main__":
    main()
