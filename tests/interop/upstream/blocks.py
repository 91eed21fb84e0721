"""Writes a registry of every tool in a folder's snapshots, with a group for each server: blocks.py FOLDER"""

import json
import sys
from pathlib import Path


def block(snapshot: Path) -> str:
    server = snapshot.stem
    names = ", ".join(json.dumps(tool["name"]) for tool in json.loads(snapshot.read_text())["tools"])
    return f"""
mod {server} {{
    /// The tools of one server.
    #[derive(tool_core::Group)]
    #[group(name = "{server}_server")]
    #[data_class(PublicContent)]
    pub struct Server;

    tool_core::upstream! {{ pub Tools from {json.dumps(str(snapshot))}, name = "{server}":
        #![tool(group = Server, effect = NonIdempotentWrite, sends_to = Nobody)] #![data_class(group)]
        {names}
    }}
}}"""


def main(folder: Path) -> None:
    snapshots = sorted(folder.glob("*.json"))
    print(*map(block, snapshots))
    sets = ", ".join(f"..{snapshot.stem}::Tools" for snapshot in snapshots)
    print(f"tool_core::registry! {{ TOOLS for (): [{sets}] }}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
