"""What README.md says that the servers answer."""

import json
from dataclasses import dataclass

from .clients import Client
from .protocol import CURRENT, Json, Message, Request, call, expect, text_of


def check_bench_server(client: Client) -> None:
    text = 'é "quoted"\n'
    expect("echo", text_of(client.ask(call("echo", text=text))), text)
    for sku, quantity in [("SKU-1002", 7), ("SKU-9", 0)]:
        level = client.ask(call("get_stock_level", sku=sku))["structuredContent"]
        expect("the default zone", level, {"sku": sku, "zone": "SSB", "quantity": quantity})
    zones = client.ask(Request("resources/read", {"uri": "config://warehouse-zones"}))
    expect("the resource", zones["contents"][0]["text"], "SSB,COB,GTAB")
    prompt = {"name": "analyze-receiving-document", "arguments": {"document": "PO-7"}}
    message = client.ask(Request("prompts/get", prompt))["messages"][0]
    expect("the prompt", message["content"]["text"], "List the discrepancies in: PO-7")


@dataclass(frozen=True)
class Pattern:
    """The bytes on either side of a message's id. With no `after`, the id never changes."""

    before: bytes
    after: bytes | None

    @staticmethod
    def around(ident: int | None, data: bytes) -> "Pattern":
        parts = data.split(str(ident).encode())
        expect("times that the id appears", len(parts) - 1, 1)
        return Pattern(*parts)

    def fill(self, ids: range) -> list[bytes]:
        if self.after is None:
            return [self.before] * len(ids)
        template = b"%d".join(part.replace(b"%", b"%%") for part in (self.before, self.after))
        return [template % ident for ident in ids]


@dataclass(frozen=True)
class StockCall:
    """The call that is timed. The floor is `canned`: its one reply has id 1."""

    tool: str = "get_stock_level"
    quantity: int = 42
    canned: bool = False

    @property
    def request(self) -> Request:
        return call(self.tool, sku="SKU-1001", zone="COB")

    def check(self, result: Json) -> None:
        level = {"sku": "SKU-1001", "zone": "COB", "quantity": self.quantity}
        expect("structuredContent", result.get("structuredContent"), level)
        expect("the text content", json.loads(text_of(result)), level)

    def rehearse(self, client: Client) -> tuple[Message, Pattern]:
        """Checks one reply by value. Timed replies must equal it but for their ids."""
        message = client.encode(self.request)
        reply = client.exchange(message)
        answered = self.request.encode(1, client.revision) if self.canned else message
        result = answered.result_in(reply)
        self.check(result)
        if client.revision == CURRENT:
            expect("resultType", result.get("resultType"), "complete")
        return message, Pattern(reply, None) if self.canned else Pattern.around(
            message.ident, reply
        )


class EchoCall(StockCall):
    """A call of a plain `fn`."""

    @property
    def request(self) -> Request:
        return call("echo", text="SKU-1001 in COB")

    def check(self, result: Json) -> None:
        expect("the text", text_of(result), "SKU-1001 in COB")


def site_call(site: int) -> StockCall:
    """A tool of the scale server's catalogue. Each answers with its own number."""
    return StockCall(f"site{site:04}_get_stock_level", quantity=site)
