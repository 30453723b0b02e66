"""`hanbeon console --stack`, for a stack whose outputs name the local one."""

from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

from playwright.sync_api import Browser, expect

from refunds import confirm, preview_one_mug
from stack import Stack, serving
from user import AT_A_DESK, User


@contextmanager
def cloudformation(stack: Stack) -> Iterator[str]:
    outputs = "".join(
        f"<member><OutputKey>{name}</OutputKey><OutputValue>{stack.url}</OutputValue></member>"
        for name in ["ShopApiUrl", "OperatorApiUrl"]
    )
    stacks = f"<Stacks><member><Outputs>{outputs}</Outputs></member></Stacks>"
    answer = f"<DescribeStacksResponse>{stacks}</DescribeStacksResponse>".encode()

    class DescribeStacks(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(answer)

    with HTTPServer(("127.0.0.1", 0), DescribeStacks) as server:
        Thread(target=server.handle_request, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"


def a_deployed_console_opens_only_through_its_link(
    binary: str, browser: Browser, stack: Stack
) -> None:
    settings = {
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_REGION": "ap-northeast-2",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    command = [binary, "console", "--stack", "prod", "--port", "0"]
    with (
        cloudformation(stack) as aws,
        serving(command, settings | {"AWS_ENDPOINT_URL": aws}) as link,
    ):
        url = link.split("/console")[0]
        user = User(browser, stack, AT_A_DESK, url)
        user.page.goto(f"{url}/console")
        expect(user.page.locator("body")).to_contain_text("Open the link")

        user.page.goto(link)
        assert user.page.url == f"{url}/console"
        expect(user.button("Sweep", "자동 처리 실행")).to_have_count(0)
        key = stack.sell()
        preview_one_mug(user, key)
        confirm(user, 10_000)
        assert stack.refunds(key) == [10_000]
        user.leave()
