"""The official Python client, against the servers that the environment names."""

import asyncio
import itertools
import os
import warnings
from typing import Literal

from mcp import Client, StdioServerParameters, types

MODERN = "2026-07-28"
URI = "stock://ART-002"


def text(result: types.CallToolResult) -> str:
    first = result.content[0]
    assert isinstance(first, types.TextContent)
    return first.text


async def answer(context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
    return types.ElicitResult(action="accept", content={"name": params.message})


async def stock(client: Client, updated: asyncio.Event) -> None:
    assert len((await client.list_tools()).tools) == 4
    level = await client.call_tool("get_stock_level", {"sku": "ART-001"})
    assert level.structured_content == {"sku": "ART-001", "quantity": 165}
    assert "unknown SKU" in text(await client.call_tool("get_stock_level", {"sku": "ART-999"}))
    assert "GTAB" in str(await client.read_resource("config://warehouse-zones"))
    assert "PO-7" in str(
        await client.get_prompt("analyze-receiving-document", {"document": "PO-7"})
    )

    adjustment = {"sku": "ART-002", "zone": "SSB", "delta": 1}
    if client.protocol_version == MODERN:
        async with client.listen(resource_subscriptions=[URI]) as changes:
            await client.call_tool("adjust_stock", adjustment)
            assert URI in str(await anext(changes))
    else:
        with warnings.catch_warnings(action="ignore"):  # deprecated, but all that this revision has
            await client.subscribe_resource(URI)
        await client.call_tool("adjust_stock", adjustment)
        await updated.wait()


async def wire(client: Client, _: asyncio.Event) -> None:
    await client.list_tools()
    assert text(await client.call_tool("numbers")) == "[1,2]"
    assert len((await client.call_tool("everything")).content) == 5
    assert text(await client.call_tool("in_region", {"region": "Zürich"})) == "Zürich"
    assert text(await client.call_tool("two_rounds")) == "First? Second?"

    for name in ["report", "rows", "index"]:
        cut = (await client.call_tool(name, {"total": 500})).structured_content
        part = await client.call_tool("read_more", {"cursor": cut["_more"]["cursor"]})
        assert part.structured_content["_more"]["left"] < cut["_more"]["left"]

    reports: list[float] = []

    async def report(progress: float, total: float | None, message: str | None) -> None:
        reports.append(progress)

    await client.call_tool("steps", progress_callback=report)
    assert reports[0] == 1


async def run(server: str, transport: str, mode: Literal["auto", "legacy"]) -> None:
    updated = asyncio.Event()

    async def notice(message: object) -> None:
        if isinstance(message, types.ResourceUpdatedNotification) and message.params.uri == URI:
            updated.set()

    stdio = StdioServerParameters(
        command=os.environ[f"{server}_COMMAND"], env={"WIRE_APPLICATION": "1"}
    )
    target = stdio if transport == "stdio" else os.environ[f"{server}_URL"] + "/mcp"
    client = Client(target, mode=mode, elicitation_callback=answer, message_handler=notice)
    async with asyncio.timeout(60), client:
        assert client.protocol_version == (MODERN if mode == "auto" else "2025-11-25")
        await (stock if server == "STOCK" else wire)(client, updated)
    print("passed", server, transport, mode)


if __name__ == "__main__":
    modes: list[Literal["auto", "legacy"]] = ["auto", "legacy"]
    for case in itertools.product(["STOCK", "WIRE"], ["stdio", "http"], modes):
        asyncio.run(run(*case))
