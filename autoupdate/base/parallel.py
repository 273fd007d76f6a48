from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor


def each[T, R](function: Callable[[T], R], items: Iterable[T], at_once: int = 8) -> list[R]:
    """`map` on threads. Ctrl-C doesn't wait for the work under way."""
    items = list(items)
    if len(items) == 1:
        return [function(items[0])]
    pool = ThreadPoolExecutor(at_once)
    try:
        return list(pool.map(function, items))
    except KeyboardInterrupt:
        pool.shutdown(wait=False, cancel_futures=True)
        raise
    except Exception:
        pool.shutdown(cancel_futures=True)
        raise
    finally:
        pool.shutdown(wait=False)
