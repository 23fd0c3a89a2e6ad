"""Checks of a page in the browser that `tests/analysis/conftest.py` opens."""

HOSTILE = "</script><script>document.title='run'</script><img src=x onerror=alert(1)>"
WIDTHS = (390, 1280)


def fits(page):
    """Whether the page needs no scrolling sideways, and no text has become markup."""
    has_room = page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    return has_room and page.locator("img, main script").count() == 0


def is_in_sight(locator):
    """Whether the element's middle is on the screen, with nothing over it."""
    return locator.evaluate(
        """element => {
            const { x, y, width, height } = element.getBoundingClientRect();
            return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        }"""
    )


def tab_to(page, locator):
    locator.wait_for()
    for _ in range(150):
        if locator.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"the Tab key does not reach {locator}")


class Mouse:
    def __init__(self, page):
        self.page = page

    def press(self, locator):
        locator.click()

    def choose(self, label, text):
        self.page.get_by_label(label, exact=True).select_option(label=text)

    def write(self, label, text):
        self.page.get_by_label(label).fill(text)


class Keyboard(Mouse):
    def press(self, locator):
        tab_to(self.page, locator)
        self.page.keyboard.press("Enter")

    def choose(self, label, text):
        tab_to(self.page, menu := self.page.get_by_label(label, exact=True))
        steps = menu.locator("option").all_text_contents().index(text) - menu.evaluate("menu => menu.selectedIndex")
        for _ in range(abs(steps)):
            self.page.keyboard.press("ArrowDown" if steps > 0 else "ArrowUp")

    def write(self, label, text):
        tab_to(self.page, self.page.get_by_label(label))
        self.page.keyboard.type(text)
