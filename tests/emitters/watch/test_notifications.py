"""What the operating system tells, through watchfiles."""

import pytest

from tagmill.emitters.watch.notifications import Notifications
from tests.support.tools import wait_until

# Which of a folder's two names is reported depends on the order of the listing.
RUNS = [f"run{n}" for n in range(12)]


@pytest.mark.parametrize("links_removed", [False, True])
def test_a_folder_that_a_link_leads_to_is_heard_under_its_own_name(tmp_path, links_removed):
    for run in RUNS:
        (tmp_path / run).mkdir()
        (tmp_path / f"latest-{run}").symlink_to(run)
    heard = set()

    def all_are_heard():
        for run in RUNS:
            (tmp_path / run / "a").write_text("x")
        heard.update(notifications.take() or ())
        return heard >= {f"{run}/a" for run in RUNS}

    with Notifications(str(tmp_path), recursive=True) as notifications:
        wait_until(lambda: notifications.working)
        notifications.take()
        if links_removed:
            for run in RUNS:
                (tmp_path / f"latest-{run}").unlink()
            wait_until(lambda: notifications.take() != {})
        wait_until(all_are_heard, 20)
