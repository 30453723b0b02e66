"""Someone at the console. Words are given in both languages, and the user reads their own."""

import re
from dataclasses import dataclass
from urllib.parse import quote

from playwright.sync_api import Browser, Locator, Page, expect

from stack import Stack

PATIENCE_MS = 180_000
MOST_KEYS = 200
ENGLISH_SENTENCE = re.compile(r"(?:\b[A-Za-z][a-z]+ ){3}[a-z]+")
# A card processor's message is quoted as it came.
QUOTATION = re.compile("“.*?”")
NEXT_KEY = """target => {
    const active = document.activeElement;
    if (active === target) return null;
    const isInGroup = active.name === target.name && active.form === target.form;
    return active.type === "radio" && isInGroup ? "ArrowDown" : "Tab";
}"""
LOOK = """() => [
    document.documentElement.lang, document.documentElement.scrollWidth, document.body.innerText,
]"""


@dataclass(frozen=True)
class Habits:
    language: str
    width: int
    by_keyboard: bool

    def __str__(self) -> str:
        return f"{self.language}, {self.width} px, {'keyboard' if self.by_keyboard else 'mouse'}"


AT_A_DESK = Habits("en", 1280, by_keyboard=False)
ON_A_PHONE = Habits("ko", 360, by_keyboard=True)


class User:
    def __init__(self, browser: Browser, stack: Stack, habits: Habits, url: str = "") -> None:
        self.stack, self.habits, self.language = stack, habits, habits.language
        self.url = url or stack.url
        self.page: Page = browser.new_page(
            java_script_enabled=False,
            locale=habits.language,
            viewport={"width": habits.width, "height": 800},
        )
        self.page.set_default_timeout(20_000)
        self.page.set_default_navigation_timeout(PATIENCE_MS)
        self.requested: list[str] = []
        self.page.on("request", lambda request: self.requested.append(request.url))

    def reads(self, english: str, korean: str) -> str:
        return korean if self.language == "ko" else english

    def won(self, amount: int) -> str:
        return self.reads(f"{amount:,} KRW", f"{amount:,}원")

    def look(self) -> None:
        """Every page that is reached fits the window, and is in the user's language throughout."""
        language, width, text = self.page.evaluate(LOOK)
        assert language == self.language and width <= self.habits.width, (
            self.page.url,
            language,
            width,
        )
        stray = ENGLISH_SENTENCE.search(QUOTATION.sub("", text)) if language == "ko" else None
        assert not stray, (self.page.url, stray)

    def open(self, path: str = "") -> None:
        self.page.goto(f"{self.url}/console{path}")
        self.look()

    def open_payment(self, key: str) -> None:
        self.open(f"/payments/{quote(key, safe='')}")

    def reach(self, target: Locator) -> None:
        element = target.element_handle()
        for _ in range(MOST_KEYS):
            if (key := element.evaluate(NEXT_KEY)) is None:
                return
            self.page.keyboard.press(key)
        raise AssertionError(f"the keyboard cannot reach {target}")

    def use(self, target: Locator, key: str = "Enter") -> None:
        if self.habits.by_keyboard:
            self.reach(target)
            self.page.keyboard.press(key)
        else:
            target.click()

    def go(self, target: Locator) -> None:
        with self.page.expect_navigation():
            self.use(target)
        self.look()

    def button(self, english: str, korean: str, within: Locator | None = None) -> Locator:
        name = self.reads(english, korean)
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def press(self, english: str, korean: str, within: Locator | None = None) -> None:
        self.go(self.button(english, korean, within))

    def follow(self, english: str, korean: str = "", within: Locator | None = None) -> None:
        name = self.reads(english, korean or english)
        self.go((within or self.page).get_by_role("link", name=name, exact=True).first)

    def field(self, english: str, korean: str, within: Locator | None = None) -> Locator:
        return (within or self.page).get_by_label(self.reads(english, korean), exact=True)

    def fill(self, english: str, korean: str, text: str, within: Locator | None = None) -> None:
        field = self.field(english, korean, within)
        if self.habits.by_keyboard:
            self.reach(field)
        field.fill(text)

    def tick(self, english: str, korean: str = "", within: Locator | None = None) -> None:
        """A check box or a radio button, by a part of its label."""
        words = self.reads(english, korean or english)
        box = (within or self.page).locator("label.choice", has_text=words).locator("input")
        self.use(box, "Space")
        expect(box).to_be_checked()

    def choose(self, name: str, value: str) -> None:
        menu = self.page.locator(f"select[name='{name}']")
        if self.habits.by_keyboard:
            self.reach(menu)
        menu.select_option(value)

    def unfold(self, english: str, korean: str, within: Locator | None = None) -> None:
        self.use((within or self.page).locator("summary", has_text=self.reads(english, korean)))

    def search(self, text: str) -> None:
        self.fill("Search", "검색어", text)
        self.press("Find", "검색")

    def panel(self, id: str) -> Locator:
        return self.page.locator(f"#{id}")

    def entry(self, text: str, within: Locator | None = None) -> Locator:
        return (within or self.page).locator(".entries > li", has_text=text)

    def sees(self, english: str, korean: str = "", within: Locator | None = None) -> None:
        expect(within or self.page.locator("main")).to_contain_text(
            self.reads(english, korean or english)
        )

    def is_told(self, tone: str, english: str, korean: str = "") -> None:
        """`tone` is good, warn or bad: what did not happen must never be green."""
        notice = self.page.locator("main > .notice")
        expect(notice).to_be_visible(timeout=PATIENCE_MS)
        expect(notice).to_contain_text(self.reads(english, korean or english))
        expect(notice).to_have_class(f"notice {tone}")

    def leave(self) -> None:
        assert all(address.startswith(f"{self.url}/console") for address in self.requested)
        self.page.close()
