import time


def wait_until(condition, seconds=60):
    """Gives the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value


def with_patience(start):
    """For a program that gives up by the clock. `start` gets a factor for its time, which rises
    while the machine is too busy to find anything so soon."""
    for factor in (1, 4, 16):
        if (run := start(factor)).findings:
            break
    return run
