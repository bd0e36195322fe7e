"""The example service's page, in a real browser. The model is a scripted server."""

import os
import sqlite3
import threading
from contextlib import closing
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from tests.browser import browser  # noqa: F401
from tests.command import ROOT
from tests.e2e.test_service import BILLING, copy_of_the_service, serving
from tests.server import call, reply

pytestmark = pytest.mark.browser
ANSWER = "Your <b>router</b> has been shipped. <img src=x onerror=alert(1)> It comes on Friday."
expect.set_options(timeout=60_000)


def test_a_reply_a_screenshot_a_question_and_an_approval_survive_a_reload(
    browser,  # noqa: F811
    cli,
    server,
    tmp_path,
):
    variables = copy_of_the_service(cli, server, tmp_path, str(tmp_path / "desk.db"))
    troubles = []

    def opened(token, width):
        page = browser.new_page(viewport={"width": width, "height": 800})
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.goto(service.address)
        page.get_by_label("Token").fill(token)
        page.get_by_label("Ticket").fill("7")
        page.get_by_role("button", name="Open").click()
        return page

    def send(text):
        page.get_by_label("Message").fill(text)
        page.get_by_role("button", name="Send").click()

    def stalling(text):
        return lambda request: replace(reply(text)(request), halfway=go_on)

    with serving(tmp_path, variables) as service:
        page, go_on = opened("three", 390), threading.Event()
        last = page.locator(".assistant").last
        server.play(BILLING, reply(None, call("my_orders", {})), stalling(ANSWER))
        page.get_by_label("Screenshot").set_input_files(ROOT / "docs/assets/run.png")
        send("Where is this?")
        expect(last).to_contain_text("Your <b>router")
        expect(page.get_by_role("status")).to_have_text("Looking through your orders")
        assert "Friday" not in last.inner_text() and "data:image/png;base64" in server.last_text
        assert "shipped" in server.last_text and "modem" not in server.last_text
        page.reload()
        go_on.set()
        expect(last).to_have_text(ANSWER)
        expect(page.locator(".user")).to_have_text("Where is this? [image]")

        ask = call("ask_user", {"question": "Which payment?", "choices": ["May", "June"]})
        refund = call("refund", {"customer_id": "C1003", "amount": 45}, id="call_2")
        server.play(BILLING, reply(None, ask), reply(None, refund))
        send("I paid twice.")
        expect(page.locator("#waiting")).to_contain_text("Which payment?")
        page.reload()
        page.get_by_role("button", name="June").click()
        expect(page.locator("#waiting")).to_contain_text("refund")
        assert server.requests[-1]["messages"][-1]["content"] == "June"

        server.play(BILLING, reply("It is waiting for approval."))
        send("Any news?")
        expect(last).to_have_text("It is waiting for approval.")
        page.get_by_role("button", name="Approve").click()
        expect(page.get_by_role("status")).to_have_text("This needs the role staff.")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/desk.png")

        go_on.clear()
        server.play(stalling("I have refunded 45 dollars."))
        staff = opened("desk", 1280)
        expect(staff.locator("#waiting")).to_contain_text("45")
        staff.reload()
        staff.get_by_role("button", name="Approve").click()
        expect(staff.locator(".assistant").last).to_contain_text("I have")
        staff.reload()
        go_on.set()
        page.reload()
        expect(page.locator("#messages")).to_contain_text("I have refunded 45 dollars.")
        expect(opened("one", 390).get_by_role("status")).to_contain_text("someone else")
    with closing(sqlite3.connect(tmp_path / "support-demo.db")) as records:
        assert records.execute("SELECT kind FROM records").fetchall() == [("refund",)]
    assert not troubles
