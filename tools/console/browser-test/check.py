"""Uses the console in headless Chromium, with JavaScript off. Money is judged on the simulator's
books. Every action is done twice: in English with a mouse, and in Korean by keyboard on a phone.

Usage: check.py PATH_TO_HANBEON
"""

import shutil
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat

from playwright.sync_api import Browser, expect, sync_playwright

import deployed
import operations
import refunds
import sample
import subscriptions
import truthfulness
from stack import Stack, local_stack
from user import AT_A_DESK, ON_A_PHONE, Habits, User

QUIET_BROWSER = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
ACTIONS = refunds.CHECKS + operations.CHECKS + subscriptions.CHECKS


def run(
    browser: Browser, stack: Stack, habits: Habits, checks: Iterable[Callable[[User], None]]
) -> None:
    user = User(browser, stack, habits)
    for check in checks:
        check(user)
        print(f"ok {check.__name__} ({habits})", flush=True)
    user.leave()


def show_the_sample(binary: str, browser: Browser, stack: Stack) -> None:
    with local_stack(binary) as hanging:
        waiting = User(browser, hanging, AT_A_DESK)
        with truthfulness.a_sync_is_answered_while_portone_hangs(waiting):
            run(browser, stack, AT_A_DESK, [sample.sample_data_loads_once, *sample.CHECKS])
            run(browser, stack, ON_A_PHONE, sample.CHECKS)
    print("ok a_sync_is_answered_while_portone_hangs", flush=True)


def act_at_a_desk(binary: str, browser: Browser, stack: Stack) -> None:
    run(browser, stack, AT_A_DESK, ACTIONS)
    deployed.a_deployed_console_opens_only_through_its_link(binary, browser, stack)
    print("ok a_deployed_console_opens_only_through_its_link", flush=True)


def act_on_a_phone(_binary: str, browser: Browser, stack: Stack) -> None:
    run(browser, stack, ON_A_PHONE, ACTIONS)


def meet_trouble(_binary: str, browser: Browser, stack: Stack) -> None:
    run(browser, stack, AT_A_DESK, truthfulness.CHECKS)


def on_its_own_stack(binary: str, part: Callable[[str, Browser, Stack], None]) -> None:
    chromium = shutil.which("chromium") or sys.exit("chromium is not on PATH")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright, local_stack(binary) as stack:
        part(
            binary, playwright.chromium.launch(executable_path=chromium, args=QUIET_BROWSER), stack
        )


def main(binary: str) -> None:
    parts = [act_on_a_phone, act_at_a_desk, show_the_sample, meet_trouble]
    with ProcessPoolExecutor(2) as processes:
        list(processes.map(on_its_own_stack, repeat(binary), parts))


if __name__ == "__main__":
    main(sys.argv[1])
