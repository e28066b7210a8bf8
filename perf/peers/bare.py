"""The floor: a bare AsyncAnthropic loop that sends the requests in a JSON Lines file. Usage: FILE CONCURRENCY"""

import asyncio
import json
import sys
from pathlib import Path

from anthropic import AsyncAnthropic


async def main(path: str, concurrency: str) -> None:
    bodies = iter([json.loads(line) for line in Path(path).read_text().splitlines()])
    client = AsyncAnthropic()

    async def worker() -> None:
        for body in bodies:
            async for _ in await client.messages.create(**body):
                pass

    await asyncio.gather(*(worker() for _ in range(int(concurrency))))


asyncio.run(main(*sys.argv[1:]))
