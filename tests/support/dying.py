"""Runs autoupdate and kills it just after its Nth step: `python dying.py N ARGUMENT...`."""

import functools
import itertools
import os
import signal
import sys

from autoupdate.cli import main
from autoupdate.forge.transport import Transport
from autoupdate.git.remote import Remote
from autoupdate.run.fetch import Fetcher
from autoupdate.store.bucket import Bucket
from autoupdate.store.folder import Folder

last_step, steps = int(sys.argv.pop(1)), itertools.count(1)


def count_as_step(owner, name, counts=lambda *_: True):
    original = getattr(owner, name)

    @functools.wraps(original)
    def counted(self, *arguments):
        result = original(self, *arguments)
        if counts(*arguments) and next(steps) == last_step:
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    setattr(owner, name, counted)


count_as_step(Fetcher, "fetch")
count_as_step(Folder, "put")
count_as_step(Bucket, "put")
count_as_step(Remote, "push", bool)
count_as_step(Transport, "_send", lambda verb, *_: verb != "GET")
main()
