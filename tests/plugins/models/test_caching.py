import asyncio
import json

import pytest

from runner import Request, ToolSpec
from runner.plugins.models.anthropic import Anthropic
from tests.mock_api import prompt_of, text_of, tool_use
from tests.plugins.models.stand_ins import complete, question

SHELL = ToolSpec("shell", "Runs a command.", {"type": "object"})


@pytest.fixture
def skill(write):
    def run(lines):
        write("skill.md", "Add the digits with care.\n" * lines)
        return "model=sonnet", "arm=skill", "skill=skill.md"

    return run


def marked(body):
    return [block.get("text") or block.get("name") for block in prompt_of(body) if "cache_control" in block]


def test_a_long_prefix_is_written_once_and_then_read(api, sweep, sums, skill):
    api.latency = 0.05
    (cell,) = sweep(*sums(12), *skill(200)).summary["cells"]
    assert cell["cache_read_tokens"] == 11 * cell["cache_write_tokens"] > 0


def test_a_short_prefix_delays_no_call(api, sweep, sums, skill):
    together = asyncio.Barrier(3)

    async def respond(body):
        await asyncio.wait_for(together.wait(), 10)

    api.respond = respond
    assert sweep(*sums(3), *skill(2)).code == 0


def test_the_other_calls_go_on_when_the_first_fails(api, sweep, sums, skill):
    api.respond = lambda body: 529 if "What is 0 " in text_of(body["messages"]) else None
    (cell,) = sweep(*sums(4), *skill(200), "model.retries=1").summary["cells"]
    assert (cell["trials"], cell["errors"]) == (4, 1)


def test_a_single_turn_pays_for_no_write_of_its_own(api):
    complete(Anthropic(), question(system="Be brief."))
    complete(Anthropic(), question(tools=[SHELL], use_tools=False))
    assert [marked(body) for body in api.requests] == [["Be brief."], ["shell"]]


def test_each_turn_reads_the_conversation_so_far(api):
    api.script([tool_use("shell")])
    messages, usages = [{"role": "user", "content": "A long task. " * 300}], []
    for _ in range(4):
        reply = complete(Anthropic(), Request(messages, "Be brief.", [SHELL]))
        result = {"type": "tool_result", "tool_use_id": reply.tool_calls[0]["id"], "content": "Output."}
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": [result]}]
        usages.append(reply.usage)
    assert [usage.cache_read for usage in usages] == [0, *(usage.prompt for usage in usages[:-1])]
    assert len(marked(api.requests[-1])) <= 4  # the API's limit
    assert "cache_control" not in json.dumps(messages)


def test_caching_can_be_turned_off_and_is_no_part_of_identity(api, sweep, sums, skill):
    sweep(*sums(2), *skill(200), "model.cache=false")
    assert "cache_control" not in json.dumps(api.requests)
    assert sweep(*sums(2), *skill(200)).summary["reused_trials"] == 2
