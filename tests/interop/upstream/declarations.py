"""Gives the real servers' declarations to the vendors' own parsers: declarations.py GATEWAY"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "schemas"))
from check import CHECKS  # noqa: E402

TOOLS = 37
PLAIN = ["openai-chat", "openai-responses", "anthropic", "gemini", "ollama", "bedrock", "mcp"]
STRICT = ["openai-chat", "openai-responses", "anthropic"]
# Dialects without a parser of their own go to the one that reads the same envelope.
PARSER = {"anthropic": "anthropic (strict)", "ollama": "openai-chat"}


def declarations(gateway: str, dialect: str, strict: bool) -> list[dict[str, Any]]:
    command = [gateway, "schema", "--dialect", dialect, *["--strict"] * strict]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def main(gateway: str) -> None:
    for dialect, strict in [*((name, False) for name in PLAIN), *((name, True) for name in STRICT)]:
        name = f"{dialect} (strict)" if strict else dialect
        entries = declarations(gateway, dialect, strict)
        for entry in entries:
            CHECKS[PARSER.get(name, name)][0](entry)
        count = sum(len(entry.get("functionDeclarations", [entry])) for entry in entries)
        assert count == TOOLS, f"{name} declares {count} tools"
        print(f"{name}: {count} tools are valid")


if __name__ == "__main__":
    main(sys.argv[1])
