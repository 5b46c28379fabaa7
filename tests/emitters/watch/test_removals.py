import os
import shutil

from tagmill.emitters.watch.removals import LONGEST_WAIT_SECONDS
from tagmill.emitters.watch.state import open_state

TEN = [f"f{n}" for n in range(10)]


def confirm(rig):
    with open_state(rig.state_path, str(rig.root)) as another_process:
        return another_process.confirm()


def test_half_of_the_files_may_go(rig):
    rig.start_with(*TEN)
    rig.remove(*TEN[:5])
    assert rig.sync() == [f"-{name}" for name in TEN[:5]]


def test_most_files_are_held_until_confirmed(rig):
    rig.start_with(*TEN)
    rig.remove(*TEN[:6])
    assert (rig.sync(), rig.held) == ([], TEN[:6])
    assert confirm(rig) == 6
    assert (rig.announce(after=0), rig.held) == ([f"-{name}" for name in TEN[:6]], [])


def test_a_deletion_that_takes_a_while_counts_as_one(rig):
    rig.start_with(*TEN)
    for name in TEN[:8]:
        rig.remove(name)
        rig.tracker.look_at(name)
        assert rig.announce(after=1) == []
    assert (rig.announce(), rig.held) == ([], TEN[:8])


def test_a_deletion_that_goes_on_between_polls_counts_as_one(rig):
    rig.start_with(*TEN)
    rig.remove(*TEN[:3])
    rig.tracker.scan()
    for name in TEN[3:8]:
        rig.remove(name)
        rig.touch("")
        assert rig.announce() == []
    assert (rig.announce(), rig.held) == ([], TEN[:8])


def test_steady_deletions_do_not_wait_for_ever(rig):
    names = [f"f{n}" for n in range(3 * LONGEST_WAIT_SECONDS)]
    rig.start_with(*names)
    announced = []
    for name in names[: LONGEST_WAIT_SECONDS + 2]:
        rig.remove(name)
        rig.tracker.look_at(name)
        announced += rig.announce(after=1)
    assert len(announced) == LONGEST_WAIT_SECONDS + 2


def test_an_empty_root_is_held_even_for_one_file(rig):
    rig.start_with("only")
    rig.remove("only")
    assert (rig.sync(), rig.held) == ([], ["only"])


def test_a_root_that_comes_back_announces_nothing(rig, tmp_path):
    rig.start_with("a", "sub/b")
    rig.root.rename(tmp_path / "away")
    rig.tracker.glance()
    assert (rig.announce(), rig.held) == ([], ["a", "sub/b"])
    (tmp_path / "away").rename(rig.root)
    rig.tracker.glance()
    assert (rig.announce(), rig.held, rig.state.held()) == ([], [], set())


def test_a_root_that_is_gone_for_good_can_be_confirmed(rig):
    rig.start_with("a", "sub/b")
    shutil.rmtree(rig.root)
    assert rig.sync() == []
    confirm(rig)
    assert rig.sync() == ["-a", "-sub/b"]


def test_a_hold_outlasts_restarts_and_new_files(rig):
    rig.start_with("a", "b")
    rig.remove("a", "b")
    rig.sync()
    rig.restart()
    rig.start_with(*TEN)
    rig.remove("f0")
    assert (rig.sync(), rig.held) == (["-f0"], ["a", "b"])


def test_a_confirmation_covers_neither_files_that_return_nor_later_losses(rig, tmp_path):
    rig.start_with("a", "b", "c")
    rig.root.rename(tmp_path / "away")
    rig.sync()
    confirm(rig)
    assert len(rig.tracker.due()) == 3
    (tmp_path / "away").rename(rig.root)
    assert rig.sync() == []
    rig.remove("a", "b")
    assert (rig.sync() + rig.sync(), rig.held) == ([], ["a", "b"])


def test_files_outside_the_selection_do_not_hide_a_mass_removal(rig):
    rig.start_with(*TEN, "a.pdf", "b.pdf")
    rig.restart(include=["*.pdf"])
    rig.remove("a.pdf", "b.pdf")
    assert (rig.sync(), rig.held) == ([], ["a.pdf", "b.pdf"])


def test_files_with_one_size_and_time_are_not_taken_for_moves(rig):
    rig.write(*TEN)
    for name in TEN:
        os.utime(rig.root / name, (1, 1))
    rig.sync()
    rig.remove(*TEN[:6])
    assert (rig.sync(), rig.held) == ([], TEN[:6])


def test_a_listing_that_fails_removes_nothing_below_it(rig, disk):
    rig.start_with(*TEN, "share/a", "share/deep/b")
    rig.remove("f0", "share/a")
    disk.broken = {"share", "deep"}
    assert (rig.sync() + rig.sync(), rig.held) == (["-f0"], [])
    assert [problem.reason for problem in rig.reported] == ["unreadable"]
    disk.broken = set()
    assert (rig.sync(), rig.tracker.problems) == (["-share/a"], {})


def test_a_hint_alone_removes_nothing(rig, disk):
    rig.start_with(*TEN)
    rig.remove("f0")
    disk.broken = {"inbox"}
    rig.tracker.look_at("f0")
    assert (rig.announce(), rig.held) == ([], [])


def test_a_link_that_loops_is_no_file_and_hides_no_removal(rig):
    rig.start_with(*TEN)
    (rig.root / "loop").symlink_to("loop")
    (rig.root / "through").symlink_to("f1/x")
    rig.remove("f0")
    assert rig.sync() == ["-f0"]


def test_a_link_that_cannot_be_followed_hides_no_removal_but_its_own(rig, tmp_path):
    rig.write("../target")
    (rig.root / "link").symlink_to(tmp_path / "target")
    rig.write(*TEN, "sub/a")
    assert "+link" in rig.sync()
    (rig.root / "link").unlink()
    (rig.root / "link").symlink_to("x" * 300)  # an error even for root, unlike a lack of rights
    rig.remove("f0")
    shutil.rmtree(rig.root / "sub")
    assert (rig.sync(), rig.held) == (["-f0", "-sub/a"], [])
    assert [problem.reason for problem in rig.reported] == ["unreadable"]
