"""Use the console as a person does. With SCREENSHOTS set to a folder, `look` leaves its pictures there."""

import os

from playwright.sync_api import expect

expect.set_options(timeout=30_000)


def look(page, name):
    """Every page must fit a phone, and show users' markup as text."""
    schemes = ("dark", "light") if (folder := os.environ.get("SCREENSHOTS")) else ()
    for width in (375, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("() => document.documentElement.scrollWidth") <= width, name
        for scheme in schemes:
            page.emulate_media(color_scheme=scheme)
            page.screenshot(path=f"{folder}/{name}-{width}-{scheme}.png", full_page=True)
    assert page.locator("main b, main img").count() == 0


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, name):
    """A button that leads to another page, or to this one read again."""
    with (page if hasattr(page, "goto") else page.page).expect_navigation():
        button(page, name).click()


def confirm(within, name, warning):
    """Press a button that asks first."""
    button(within, name).click()
    dialog = within.get_by_role("dialog")
    expect(dialog).to_contain_text(warning)
    press(dialog, name)


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name, exact=True).first.click()


def field(page, label):
    """By the start of its label, since a label's text goes on with the options of its list."""
    return page.locator(f'label:text-matches("^{label}") > :is(input, select, textarea):visible').first


def assert_points_at(control, words):
    expect(control.page.get_by_role("alert").filter(has_text=words)).to_be_visible()
    expect(control).to_have_attribute("aria-invalid", "true")
    expect(control).to_be_focused()


def sign_in(page, key):
    page.get_by_label("API key").fill(key)
    press(page, "Continue")
