from types import SimpleNamespace

from tagmill.emitters.watch.schedule import Schedule


def looks(seconds, *, notifications=None, rescan=None, scan_takes=0):
    """What a schedule does when it is asked once a second."""
    done, time = [], SimpleNamespace(now=0)

    def scan():
        done.append("scan")
        time.now += scan_takes

    tracker = SimpleNamespace(
        scan=scan,
        glance=lambda: done.append("glance"),
        look_at=lambda path, only_modified: done.append(path),
    )
    schedule = Schedule(tracker, notifications, rescan, lambda: time.now)
    while time.now < seconds:
        schedule.look()
        time.now += 1
    return done


def hints(*batches, working=True):
    batches = iter(batches)
    return SimpleNamespace(working=working, take=lambda: next(batches, {}))


def test_hints_cost_no_scan_unless_some_were_lost():
    assert looks(59, notifications=hints(None, {"a": False}, None)) == ["scan", "a", "scan"]


def test_a_scan_a_minute_finds_what_no_hint_told():
    assert looks(121, notifications=hints()) == ["scan"] * 3


def test_a_small_folder_is_polled_in_full_also_when_notifications_fail():
    assert looks(5) == looks(5, notifications=hints(working=False)) == ["scan"] * 3


def test_a_large_folder_is_polled_by_glances():
    assert looks(32, scan_takes=1) == ["scan", *["glance"] * 14, "scan"]


def test_rescan_sets_the_pause():
    assert looks(12, rescan=5, scan_takes=1).count("scan") == 2
    assert looks(3, notifications=hints(), rescan=0) == ["scan"] * 3
