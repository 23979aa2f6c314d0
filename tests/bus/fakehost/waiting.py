import time

PATIENCE = 15


def wait_for(condition, what=None):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still waiting for {what or 'the condition'} after {PATIENCE} s")
        time.sleep(0.01)
    return value
