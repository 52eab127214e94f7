import contextlib

from tests.harness.studies import start_command


@contextlib.contextmanager
def running(*words, **options):
    """A simtune command, which is killed as the block ends."""
    with start_command(*words, **options) as driver:
        try:
            yield driver
        finally:
            driver.kill()
