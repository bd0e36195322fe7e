"""A mock of Anthropic's Messages API, which refuses and bills as Anthropic's docs say.

It follows the pages on preserved thinking and prompt caching. A token is four bytes of JSON.
"""

import hashlib
import json

from tests.server import Response, events

MODEL = "claude-haiku-4-5"
INPUT_PRICES = {MODEL: 1, "claude-sonnet-4-5": 3}  # dollars a million tokens
SHORTEST_CACHED = {MODEL: 4_096, "claude-sonnet-4-5": 1_024}
SHARES = {"input": 1, "5m": 1.25, "1h": 2, "read": 0.1, "output": 5}  # of the input price
LOOKBACK = 20
MOST_BREAKPOINTS = 4
THINKING = {"type": "thinking", "thinking": "Hm."}
BOUND_ELSEWHERE = (
    "messages.1.content.0: Invalid `signature` in `thinking` block. "
    "The block is bound to a different conversation."
)


def text(words):
    return {"type": "text", "text": words}


def use(name, **arguments):
    return {"type": "tool_use", "name": name, "input": arguments}


def refusal(message, status=400, kind="invalid_request_error"):
    return Response({"type": "error", "error": {"type": kind, "message": message}}, status)


class Claude:
    """A line for `Server.play`. Each reply is a list of blocks, which a stop reason may end."""

    def __init__(self, *replies):
        self.replies, self.answered, self.refused, self.dollars = replies, [], [], 0.0
        self._signed = {}  # a signature: what came before its block, and the thinking before it
        self._cache = set()

    def __call__(self, request):
        blocks = blocks_of(request)
        if fault := self._void_thinking(blocks) or _bad_breakpoints(request, blocks):
            self.refused.append(fault)
            return refusal(fault)
        line = self.replies[min(len(self.answered), len(self.replies) - 1)]
        self.answered.append(request)
        content = self._written([one for one in line if isinstance(one, dict)], blocks)
        usual = "tool_use" if any(one["type"] == "tool_use" for one in content) else "end_turn"
        stop = line[-1] if line and isinstance(line[-1], str) else usual
        usage = self._billed(request, blocks, _tokens(content))
        message = {"id": f"msg_{len(self.answered)}", "type": "message", "role": "assistant"}
        message |= {"model": request["model"], "content": content, "usage": usage}
        message |= {"stop_reason": stop, "stop_sequence": None}
        return _streamed(message) if request.get("stream") else Response(message)

    def _void_thinking(self, blocks):
        """Thinking may be left out from the start or the end, but nothing else may change."""
        last = None
        for position, (_, block) in enumerate(blocks):
            if block.get("type") == "thinking":
                prefix, before = self._signed.get(block["signature"], (None, None))
                if prefix != _without_thinking(blocks[:position]) or last not in (None, before):
                    return BOUND_ELSEWHERE
                last = block["signature"]
        return None

    def _written(self, content, blocks):
        blocks = list(blocks)
        for number, block in enumerate(content):
            name = f"{len(self.answered)}_{number}"
            if block["type"] == "thinking":
                earlier = [one["signature"] for _, one in blocks if one.get("type") == "thinking"]
                self._signed[name] = _without_thinking(blocks), earlier[-1] if earlier else None
                block = block | {"signature": name}
            elif block["type"] == "tool_use":
                block = block | {"id": f"toolu_{name}"}
            blocks.append(("assistant", block))
        return [block for _, block in blocks[len(blocks) - len(content) :]]

    def _billed(self, request, blocks, output):
        """An entry is written only at the breakpoint, and looked for in the 20 blocks up to it."""
        total, read, written = _tokens(blocks), 0, {"5m": 0, "1h": 0}
        if (control := request.get("cache_control")) and total >= SHORTEST_CACHED[request["model"]]:
            ends = range(len(blocks), max(len(blocks) - LOOKBACK, 0), -1)
            hits = (blocks[:end] for end in ends if _digest(blocks[:end]) in self._cache)
            read = _tokens(next(hits, []))
            written[control.get("ttl", "5m")] = total - read
            self._cache.add(_digest(blocks))
        plain = total - read - sum(written.values())
        counts = {"input": plain, "read": read, "output": output, **written}
        billed = sum(count * SHARES[name] for name, count in counts.items())
        self.dollars += billed * INPUT_PRICES[request["model"]] / 1e6
        return {
            "input_tokens": plain,
            "output_tokens": output,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": sum(written.values()),
            "cache_creation": {f"ephemeral_{ttl}_input_tokens": n for ttl, n in written.items()},
        }


def blocks_of(request):
    """(role, block) for the whole prompt, in the order that the cache reads it."""
    parts = [("tools", request.get("tools", [])), ("system", request.get("system", []))]
    parts += [(message["role"], message["content"]) for message in request["messages"]]
    return [
        (role, block)
        for role, content in parts
        for block in ([text(content)] if isinstance(content, str) else content)
    ]


def _bad_breakpoints(request, blocks):
    marks = sum("cache_control" in one for one in (request, *(block for _, block in blocks)))
    if marks > MOST_BREAKPOINTS:
        return f"A maximum of 4 blocks with cache_control may be provided. Found {marks}."
    return None


def _without_thinking(blocks):
    return _digest([one for one in blocks if one[1].get("type") != "thinking"])


def _digest(blocks):
    return hashlib.sha256(json.dumps(blocks, sort_keys=True).encode()).hexdigest()


def _tokens(blocks):
    return sum(len(json.dumps(block)) // 4 for block in blocks)


def _streamed(message):
    items = [{"type": "message_start", "message": message | {"content": [], "stop_reason": None}}]
    for index, block in enumerate(message["content"]):
        start, deltas = _in_pieces(block)
        items.append({"type": "content_block_start", "index": index, "content_block": start})
        items += [{"type": "content_block_delta", "index": index, "delta": one} for one in deltas]
        items.append({"type": "content_block_stop", "index": index})
    usage = {name: n for name, n in message["usage"].items() if name != "cache_creation"}
    ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    items += [{"type": "message_delta", "delta": ending, "usage": usage}, {"type": "message_stop"}]
    return events(*items, named=True)


def _in_pieces(block):
    match block["type"]:
        case "text":
            return text(""), [{"type": "text_delta", "text": block["text"]}]
        case "thinking":
            return {"type": "thinking", "thinking": "", "signature": ""}, [
                {"type": "thinking_delta", "thinking": block["thinking"]},
                {"type": "signature_delta", "signature": block["signature"]},
            ]
    arguments = json.dumps(block["input"])
    return block | {"input": {}}, [{"type": "input_json_delta", "partial_json": arguments}]
