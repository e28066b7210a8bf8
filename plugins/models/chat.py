"""Between the Messages API's shape, which requests and replies have here, and that of Chat Completions."""

from __future__ import annotations

import json
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence

from runner import Json, Reply, Request, TrialError, Usage
from runner.plugins.models.messages import tool_arguments

THINKING = ("reasoning_content", "reasoning")  # servers differ in what they call it
STOPS = {"length": "max_tokens", "content_filter": "refusal"}


def chat_messages(request: Request) -> list[Json]:
    messages = [{"role": "system", "content": request.system}] if request.system else []
    for message in request.messages:
        blocks = _blocks(message["content"])
        messages += [_assistant(blocks)] if message["role"] == "assistant" else _user(blocks)
    return messages


def _blocks(content: str | Sequence[Json]) -> Sequence[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _text(blocks: Sequence[Json]) -> str:
    return "\n\n".join(block["text"] for block in blocks if block["type"] == "text")


def _assistant(blocks: Sequence[Json]) -> Json:
    message: Json = {"role": "assistant", "content": _text(blocks)}
    for block in blocks:
        if block["type"] == "tool_use":
            function = {"name": block["name"], "arguments": json.dumps(block["input"], ensure_ascii=False)}
            message.setdefault("tool_calls", []).append({"id": block["id"], "type": "function", "function": function})
        elif block["type"] == "thinking" and "field" in block:
            message[block["field"]] = block["thinking"]
    return message


def _user(blocks: Sequence[Json]) -> Iterator[Json]:
    """Tool results are messages of their own and hold only text, so their images follow in the user's."""
    rest: list[Json] = []
    for block in blocks:
        if block["type"] != "tool_result":
            rest.append(block)
            continue
        result = _blocks(block.get("content") or "")
        text = f"Error: {_text(result)}" if block.get("is_error") else _text(result)
        yield {"role": "tool", "tool_call_id": block["tool_use_id"], "content": text}
        rest += [each for each in result if each["type"] != "text"]
    if rest:
        plain = all(block["type"] == "text" for block in rest)
        yield {"role": "user", "content": _text(rest) if plain else [_part(block) for block in rest]}


def _part(block: Json) -> Json:
    if block["type"] == "text":
        return {"type": "text", "text": block["text"]}
    if block["type"] != "image":
        raise TrialError("rejected_input", f"An OpenAI-compatible model cannot be sent a {block['type']} block.")
    source = block["source"]
    url = source.get("url") or f"data:{source['media_type']};base64,{source['data']}"
    return {"type": "image_url", "image_url": {"url": url}}


class StreamedChat:
    """A completion, put together from the chunks of its stream."""

    def __init__(self) -> None:
        self.finish: str | None = None  # None at the end means that the stream was cut short
        self._usage: Json = {}
        self._texts: defaultdict[str, list[str]] = defaultdict(list)
        self._calls: dict[object, defaultdict[str, str]] = {}

    def add(self, chunk: Json) -> None:
        self._usage = chunk.get("usage") or self._usage
        for choice in (chunk.get("choices") or ())[:1]:
            self.finish = choice.get("finish_reason") or self.finish
            delta = choice.get("delta") or {}
            for name in ("content", "refusal", *THINKING):
                if delta.get(name):
                    self._texts[name].append(delta[name])
            for piece in delta.get("tool_calls") or ():
                call = self._calls.setdefault(piece.get("index", piece.get("id")), defaultdict(str))
                function = piece.get("function") or {}
                call["id"] = piece.get("id") or call["id"]
                call["name"] = function.get("name") or call["name"]
                call["arguments"] += function.get("arguments") or ""

    def reply(self) -> Reply:
        texts = {name: "".join(pieces) for name, pieces in self._texts.items()}
        content: list[Json] = [
            {"type": "thinking", "thinking": texts[name], "field": name} for name in THINKING if name in texts
        ][:1]
        content += [{"type": "text", "text": texts[name]} for name in ("content", "refusal") if name in texts]
        content += [
            {
                "type": "tool_use",
                "id": call["id"] or f"call_{uuid.uuid4().hex}",
                "name": call["name"],
                "input": tool_arguments(call["arguments"], cut_off=self.finish == "length"),
            }
            for call in self._calls.values()
        ]
        stop = "refusal" if "refusal" in texts else "tool_use" if self._calls else "end_turn"
        return Reply(content, STOPS.get(self.finish or "", stop), _usage(self._usage))


def _usage(counts: Json) -> Usage | None:
    prompt, output = counts.get("prompt_tokens"), counts.get("completion_tokens")
    if prompt is None or output is None:
        return None
    details = counts.get("prompt_tokens_details") or {}
    read, written = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
    # Some servers count thinking only in the total.
    return Usage(prompt - read - written, max(output, (counts.get("total_tokens") or 0) - prompt), read, written)
