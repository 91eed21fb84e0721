"""Holds whole requests to the request types of the vendors' own SDKs. Nothing is sent anywhere."""

import base64
import copy
import json
import sys
import types
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Union

from anthropic.types import message_create_params as messages
from check import Json, problem_with, require, upper_case_types
from google.ai import generativelanguage_v1beta as gemini_types
from ollama import _types as ollama_types
from openai.types.chat import completion_create_params as chat
from openai.types.responses import response_create_params as responses
from pydantic import BaseModel
from typing_extensions import NotRequired, Required, get_args, get_origin, get_type_hints, is_typeddict


def mismatch(value: object, kind: Any, path: str) -> str | None:
    """Pydantic checks an `Iterable` lazily and lets unknown keys pass, so the SDKs' types are walked here."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Annotated, Required, NotRequired):
        return mismatch(value, arguments[0], path)
    if origin in (Union, types.UnionType):
        faults = [mismatch(value, branch, path) for branch in arguments]
        return None if None in faults else max(map(str, faults), key=lambda fault: len(fault.split(":")[0]))
    if origin is Literal:
        return None if value in arguments else f"{path}: not one of {arguments}"
    if is_typeddict(kind) and isinstance(value, dict):
        fields = get_type_hints(kind, include_extras=True)
        required = {name for name, field in fields.items() if get_origin(field) is Required}
        if wrong := (value.keys() - fields.keys()) | (required - value.keys()):
            return f"{path}: {sorted(wrong)} missing or unknown in {kind.__name__}"
        return first([mismatch(inner, fields[key], f"{path}/{key}") for key, inner in value.items()])
    if origin is dict and isinstance(value, dict):
        return first([mismatch(inner, arguments[1], f"{path}/{key}") for key, inner in value.items()])
    if len(arguments) == 1 and isinstance(value, list):
        return first([mismatch(item, arguments[0], f"{path}/{index}") for index, item in enumerate(value)])
    fits = kind in (object, Any, type(value)) or (kind is float and type(value) is int)
    return None if fits else f"{path}: not a {kind}"


def first(faults: list[str | None]) -> str | None:
    return next(filter(None, faults), None)


def typed(whole: Any, streamed: Any) -> Callable[[Json], None]:
    def check(body: Json) -> None:
        fault = mismatch(body, streamed if body.get("stream") else whole, "")
        require(fault is None, str(fault))

    return check


def gemini(body: Json) -> None:
    body = copy.deepcopy(body)
    for tool in body.get("tools", []):
        for function in tool["functionDeclarations"]:
            if "parameters" in function:
                upper_case_types(function["parameters"])
    gemini_types.GenerateContentRequest.from_json(json.dumps(body), ignore_unknown_fields=False)


def ollama_part(value: Json, model: type[BaseModel], *server_only: str) -> None:
    """`server_only` are keys of `api/types.go` in Ollama's server that its Python client lacks."""
    unknown = value.keys() - model.model_fields.keys() - set(server_only)
    require(not unknown, f"{sorted(unknown)} unknown in {model.__name__}")
    model.model_validate(value, strict=True)


def ollama(body: Json) -> None:
    """The client's request takes any mapping as a message or as options, so those are checked by themselves."""
    ollama_part(body, ollama_types.ChatRequest, "truncate", "shift")
    ollama_part(body.get("options", {}), ollama_types.Options)
    for message in body["messages"]:
        images = [{"value": base64.b64decode(image, validate=True)} for image in message.get("images", [])]
        ollama_part(message | {"images": images}, ollama_types.Message, "tool_call_id")
        for call in message.get("tool_calls", []):
            ollama_part(call, ollama_types.Message.ToolCall, "id")
            ollama_part(call["function"], ollama_types.Message.ToolCall.Function, "index")


def asking(part: Json) -> list[Json]:
    return [{"role": "user", "content": [part]}]


# Each check, with a body that it must refuse.
CHECKS: dict[str, tuple[Callable[[Json], None], Json]] = {
    "openai-chat": (
        typed(chat.CompletionCreateParamsNonStreaming, chat.CompletionCreateParamsStreaming),
        {"model": "m", "messages": asking({"type": "file", "file": {"data": ""}})},
    ),
    "openai-responses": (
        typed(responses.ResponseCreateParamsNonStreaming, responses.ResponseCreateParamsStreaming),
        {"model": "m", "input": asking({"type": "input_image", "image_url": {"url": ""}, "detail": "auto"})},
    ),
    "anthropic": (
        typed(messages.MessageCreateParamsNonStreaming, messages.MessageCreateParamsStreaming),
        {"model": "m", "max_tokens": 1, "messages": asking({"type": "document"})},
    ),
    "gemini": (gemini, {"toolConfig": {"mode": "ANY"}}),
    "ollama": (ollama, {"model": "m", "messages": asking({"type": "text", "text": ""})}),
}


def main(requests: Path) -> int:
    problems = [f"{name}: a bad body passed" for name, (check, bad) in CHECKS.items() if not problem_with(check, bad)]
    checked: Counter[str] = Counter()
    for line in requests.read_text(encoding="utf-8").splitlines():
        request = json.loads(line)
        adapter = request["adapter"]
        if adapter in CHECKS:
            checked[adapter] += 1
            if problem := problem_with(CHECKS[adapter][0], request["body"]):
                problems.append(f"{adapter}: {problem}")
    for adapter in CHECKS:
        print(f"{adapter}: {checked[adapter]} requests")
        if checked[adapter] < 8:
            problems.append(f"{adapter}: too few requests")
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
