"""Gives the corpus's declarations to the vendors' own parsers. Nothing is sent anywhere."""

import copy
import json
import sys
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import botocore.session
import mcp_types
from anthropic import transform_schema
from botocore.model import Shape
from botocore.validate import validate_parameters
from google.ai import generativelanguage_v1beta as gemini_types
from mcp_types import _v2025_11_25, _v2026_07_28
from openai.lib._pydantic import _ensure_strict_json_schema
from openai.types.responses import FunctionTool
from openai.types.shared import FunctionDefinition

Json = dict[str, Any]
Check = Callable[[Json], None]


def require(condition: bool, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def openai_function(function: Json, model: type[FunctionDefinition] | type[FunctionTool]) -> None:
    require(not model.model_validate(function).model_extra, "a key is unknown to the SDK")
    if function.get("strict"):
        schema = copy.deepcopy(function["parameters"])
        strict = _ensure_strict_json_schema(schema, path=(), root=schema)
        require(strict == function["parameters"], f"the strict transformer changed it to {strict}")


def openai_chat(tool: Json) -> None:
    openai_function(tool["function"], FunctionDefinition)


def openai_responses(tool: Json) -> None:
    require("strict" in tool, "`strict` is left out")
    openai_function(tool, FunctionTool)


def descriptions(schema: object) -> list[str]:
    if isinstance(schema, list):
        return [text for item in schema for text in descriptions(item)]
    if not isinstance(schema, dict):
        return []
    own = schema.get("description")
    return sorted(([own] if isinstance(own, str) else []) + descriptions(list(schema.values())))


def without_hints(schema: Json) -> Json:
    """Drops `default` and `pattern`, which the API takes but the SDK does not know."""
    kept = {key: value for key, value in schema.items() if key not in ("default", "pattern")}
    if "properties" in kept:
        kept["properties"] = {name: without_hints(inner) for name, inner in kept["properties"].items()}
    if "items" in kept:
        kept["items"] = without_hints(kept["items"])
    if "anyOf" in kept:
        kept["anyOf"] = [without_hints(branch) for branch in kept["anyOf"]]
    return kept


def anthropic_strict(tool: Json) -> None:
    """The SDK moves each keyword that strict mode refuses into a description."""
    if tool.get("strict"):
        schema = without_hints(tool["input_schema"])
        transformed = transform_schema(copy.deepcopy(schema))
        require(descriptions(transformed) == descriptions(schema), f"the SDK changed it to {transformed}")


def upper_case_types(schema: Json) -> None:
    """The service reads enum names in either case; the Python parser reads only upper case."""
    schema["type"] = schema["type"].upper()
    for inner in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
        upper_case_types(inner)


def gemini(tool: Json) -> None:
    tool = copy.deepcopy(tool)
    for function in tool["functionDeclarations"]:
        require(not {"parameters", "parametersJsonSchema"} <= function.keys(), "both schema fields are set")
        if "parameters" in function:
            upper_case_types(function["parameters"])
    gemini_types.Tool.from_json(json.dumps(tool), ignore_unknown_fields=False)


@cache
def tool_configuration() -> Shape:
    return botocore.session.get_session().get_service_model("bedrock-runtime").shape_for("ToolConfiguration")


def bedrock(tool: Json) -> None:
    validate_parameters({"tools": [tool]}, tool_configuration())


def mcp(tool: Json) -> None:
    for revision in (mcp_types, _v2025_11_25, _v2026_07_28):
        kept = revision.Tool.model_validate(tool).model_dump(mode="json", by_alias=True, exclude_unset=True)
        require(kept == tool, f"{revision.__name__} read it as {kept}")


def holding(schema: Json) -> Json:
    return {"type": "object", "properties": {"a": schema}, "required": ["a"], "additionalProperties": False}


OPEN_OBJECT = holding({"type": "object", "properties": {}})

# Each check, with an entry that it must refuse.
CHECKS: dict[str, tuple[Check, Json]] = {
    "openai-chat": (openai_chat, {"function": {"name": "a", "input_schema": {}}}),
    "openai-chat (strict)": (openai_chat, {"function": {"name": "a", "strict": True, "parameters": OPEN_OBJECT}}),
    "openai-responses": (openai_responses, {"type": "function", "name": "a", "parameters": {}}),
    "openai-responses (strict)": (
        openai_responses,
        {"type": "function", "name": "a", "strict": True, "parameters": OPEN_OBJECT},
    ),
    "anthropic (strict)": (
        anthropic_strict,
        {"strict": True, "input_schema": holding({"type": "integer", "maximum": 1})},
    ),
    "gemini": (gemini, {"functionDeclarations": [{"name": "a", "parameters": holding({"type": "string"})}]}),
    "bedrock": (bedrock, {"toolSpec": {"name": "a", "inputSchema": holding({})}}),
    "mcp": (mcp, {"name": "a", "inputSchema": {"type": "null"}}),
}


def problem_with(check: Check, tool: Json) -> str | None:
    try:
        check(tool)
    except Exception as error:  # Each SDK has its own kinds.
        return f"{type(error).__name__}: {error}"
    return None


def main(declarations: Path) -> int:
    problems = [f"{name}: a bad entry passed" for name, (check, bad) in CHECKS.items() if not problem_with(check, bad)]
    checked: Counter[str] = Counter()
    for line in declarations.read_text(encoding="utf-8").splitlines():
        request = json.loads(line)
        dialect = request["dialect"]
        if dialect in CHECKS:
            for tool in json.loads(request["tools"]):
                checked[dialect] += 1
                if problem := problem_with(CHECKS[dialect][0], tool):
                    problems.append(f"{dialect}: {problem}\n  in {json.dumps(tool)}")
    for dialect in CHECKS:
        print(f"{dialect}: {checked[dialect]} entries")
        if checked[dialect] < 40:
            problems.append(f"{dialect}: too few entries")
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
