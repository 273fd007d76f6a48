import atexit
import gc


def collect_garbage_rarely() -> None:
    gc.set_threshold(400_000)  # Imports make many objects and no garbage.
    atexit.register(gc.freeze)  # Nor is there any point in looking for it on the way out.
