"""Watches how much a folder holds."""

import os
import threading
from contextlib import contextmanager


def size_of(folder):
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            try:
                total += os.lstat(f"{parent}/{name}").st_size
            except FileNotFoundError:
                continue
    return total


@contextmanager
def watching_size(folder, every=0.01):
    """Gives a list, which fills with the folder's sizes in bytes."""
    sizes, done = [], threading.Event()

    def watch():
        while not done.wait(every):
            sizes.append(size_of(folder))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield sizes
    finally:
        done.set()
        watcher.join()
