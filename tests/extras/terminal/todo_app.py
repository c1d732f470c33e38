"""A small curses program for scenarios to drive.

To plant a fault, set TODO_FAULT to `delete`, `move` or `crash`, or rewrite the default below.
"""

import curses
import os

FAULT = os.environ.get("TODO_FAULT", "none")


class Todo:
    def __init__(self):
        self.items = [["Buy milk", False], ["Walk the dog", False]]
        self.selected = 0
        self.draft = None

    def draw(self, window):
        rows, columns = window.getmaxyx()
        window.erase()
        window.box()
        window.addstr(0, 2, f" Todo: {sum(not done for _, done in self.items)} left ")
        for n, (title, done) in enumerate(self.items[: rows - 3]):
            look = curses.A_REVERSE if n == self.selected else curses.A_NORMAL
            window.addnstr(n + 1, 2, f"[{'x' if done else ' '}] {title}", columns - 4, look)
        footer = "a add  d delete  space done  q quit"
        if self.draft is not None:
            footer = f"New: {self.draft}"
        window.addnstr(rows - 2, 2, footer, columns - 4)
        curses.curs_set(self.draft is not None)
        window.refresh()

    def edit(self, key):
        if key == "\n":
            if FAULT == "crash":
                raise RuntimeError("the list could not be saved")
            self.items.append([self.draft, False])
            self.selected, self.draft = len(self.items) - 1, None
        elif key == "\x1b":
            self.draft = None
        elif key == curses.KEY_BACKSPACE:
            self.draft = self.draft[:-1]
        elif isinstance(key, str):
            self.draft += key

    def browse(self, key):
        if key == "a":
            self.draft = ""
        elif key == curses.KEY_DOWN and FAULT != "move":
            self.selected += 1
        elif key == curses.KEY_UP:
            self.selected -= 1
        elif key == " " and self.items:
            self.items[self.selected][1] ^= True
        elif key == "d" and self.items:
            del self.items[0 if FAULT == "delete" else self.selected]
        self.selected = max(0, min(self.selected, len(self.items) - 1))

    def run(self, window):
        curses.set_escdelay(25)
        while True:
            self.draw(window)
            key = window.get_wch()
            if self.draft is not None:
                self.edit(key)
            elif key == "q":
                return
            else:
                self.browse(key)


if __name__ == "__main__":
    curses.wrapper(Todo().run)
