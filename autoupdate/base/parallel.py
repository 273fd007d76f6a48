import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

# Each caller's items start together. Were they mixed with the others', every caller would finish late.
_STARTING = threading.Lock()


def each[T, R](function: Callable[[T], R], items: Iterable[T], at_once: int = 8) -> list[R]:
    """`map` on threads. Ctrl-C doesn't wait for the work under way."""
    items = list(items)
    if len(items) == 1:
        return [function(items[0])]
    pool = ThreadPoolExecutor(at_once)
    try:
        with _STARTING:
            results = pool.map(function, items)
        return list(results)
    except KeyboardInterrupt:
        pool.shutdown(wait=False, cancel_futures=True)
        raise
    except Exception:
        pool.shutdown(cancel_futures=True)
        raise
    finally:
        pool.shutdown(wait=False)


def import_meanwhile(*modules: str) -> None:
    """Loads what will be needed soon, while the caller waits for something else."""
    threading.Thread(target=lambda: list(map(import_module, modules))).start()
