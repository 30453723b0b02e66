"""The sample data, and the pages that only show things."""

from datetime import timedelta

from playwright.sync_api import expect

from user import User


def sample_data_loads_once(user: User) -> None:
    user.open()
    user.use(user.button("Load sample data", "예시 데이터 채우기"))
    user.is_told("good", "Two weeks", "2주 분량")
    expect(user.panel("days").locator("rect.charge")).to_have_count(14)
    payments, before = len(user.stack.portone("books")["payments"]), user.stack.now()

    user.press("Load sample data", "예시 데이터 채우기")
    user.is_told("warn", "loaded already", "이미 있어")
    assert len(user.stack.portone("books")["payments"]) == payments
    assert user.stack.now() - before < timedelta(days=1)


def lists_filter_and_page(user: User) -> None:
    user.open("/payments")
    keys = user.page.locator("tbody th").all_inner_texts()
    while user.page.locator("a[rel=next]").count():
        user.follow("Next page", "다음 페이지")
        keys += user.page.locator("tbody th").all_inner_texts()
    listed = user.stack.call("/v1/payments?limit=1000")["items"]
    assert len(listed) > 60 and sorted(keys) == sorted(row["paymentKey"] for row in listed)

    user.follow("Subscriptions", "구독")
    user.follow("Past due", "미납")
    expect(user.page.locator("tbody th")).to_have_text(["sample-sub-5"])


def the_sample_has_sellers_seats_a_coupon_and_a_failed_refund(user: User) -> None:
    user.open_payment("sample-cart")
    expect(user.panel("sellers").locator("tbody tr")).to_have_count(3)
    user.sees(f"default {user.won(3_000)}, partner-studio {user.won(28_500)}")
    user.sees("1,000 points", "1,000 포인트")
    assert user.stack.refunds("sample-cart") == [31_500, 3_000]

    user.open("/subscriptions/sample-sub-9")
    user.sees("sample-welcome", within=user.panel("state"))
    upcoming = user.panel("invoices").get_by_role("listitem").first
    amounts = [122_000, 120_000, -24_000, 36_000, -10_000]
    expect(upcoming.locator(".money")).to_have_text(
        [user.won(it).replace("-", "\u2212") for it in amounts]
    )
    assert user.stack.booked("sample-sub-9") == [122_000]

    user.open("/failed-refunds")
    expect(user.page.locator(".entries h3")).to_have_text(["sample-over-limit"])


def the_sample_resumes_refunds_on_cancel_and_restarts(user: User) -> None:
    assert user.stack.charges("sample-sub-10") == [29_000, 59_000]
    resumed = user.stack.payments_of("sample-sub-10")[0]
    refund = 29_000 * 28 // 31
    assert user.stack.refunds(resumed["id"]) == [refund]
    user.open("/subscriptions/sample-sub-10")
    user.sees(user.won(refund), within=user.panel("invoices"))


def the_sample_leaves_a_free_plan_buys_an_extra_and_turns_yearly(user: User) -> None:
    year = 300_000 - 30_000 * 26 // 31
    assert user.stack.charges("sample-sub-11") == [60_000, 12_000, year]
    # The booked renewal had reserved the two seats' credit, so the change could not spend it.
    assert user.stack.booked("sample-sub-11") == [300_000 - 30_000 * 29 // 31]
    user.open("/subscriptions/sample-sub-11")
    user.sees(user.won(year), within=user.panel("invoices"))


def the_overview_shows_the_months_recurring_revenue(user: User) -> None:
    [month] = user.stack.call("/v1/reports/subscriptions")["currencies"]
    user.open()
    assert month["mrr"] > 0
    user.sees(user.won(month["mrr"]), within=user.panel("mrr"))


def every_kind_of_page_fits_and_is_translated(user: User) -> None:
    payments = [
        "review",
        "discounted",
        "settled-elsewhere",
        "withdrawn",
        "console-refund",
        "dispute",
    ]
    paths = [
        "/incidents",
        "/work",
        "/merchants",
        "/merchant?id=partner-farm",
        "/customers/member-1",
    ]
    paths += [f"/payments/sample-{name}" for name in payments]
    for path in paths + [f"/subscriptions/sample-sub-{number}" for number in range(1, 9)]:
        user.open(path)
        expect(user.page.get_by_role("alert")).to_have_count(0)


CHECKS = [
    lists_filter_and_page,
    the_sample_has_sellers_seats_a_coupon_and_a_failed_refund,
    the_sample_resumes_refunds_on_cancel_and_restarts,
    the_sample_leaves_a_free_plan_buys_an_extra_and_turns_yearly,
    the_overview_shows_the_months_recurring_revenue,
    every_kind_of_page_fits_and_is_translated,
]
