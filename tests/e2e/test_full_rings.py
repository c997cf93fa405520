"""An agent is stopped for ten seconds, and its rings fill: recorded and lost add up to planted."""

import pytest

from support.guest import in_guest
from support.machine import AS_UNPRIVILEGED
from support.steady import EVENTS, OUTPUT, SOURCE

pytestmark = pytest.mark.stress

ROUNDS = 1500
RECORDS_OF_A_ROUND = {
    "entries and exits found the ring full": 5,  # of the region, its body and its barrier
    "allocations and frees were lost": 6,  # of the terms, the team and the page
    "own events found the ring full": 2,
}
# The program's other page faults, as when it first prints.
OTHER_FAULTS = 20
DEEP = [SOURCE, "-DDEPTH=1000"]


def while_stopped(command, ending="echo >gate"):
    """A script in which steady.c plays its rounds while the agent is stopped."""
    return f"""
    echo 2 >/proc/sys/kernel/perf_event_paranoid
    cat >steady.events <<'END'\n{EVENTS.read_text()}END
    mkfifo gate
    OMP_THREAD_LIMIT=1 {command} -- steady {ROUNDS} <>gate >output &
    recorder=$!
    until grep -q ready output; do kill -0 $recorder; sleep 0.2; done
    settle $recorder
    kill -STOP $recorder
    echo >gate
    sleep 10
    until grep -q done output; do sleep 0.2; done
    kill -CONT $recorder
    settle $recorder
    {ending}
    wait $recorder || test $? = 7
    """


@in_guest(
    while_stopped(
        # A rank's perfk has a smaller ring.
        "OMPI_COMM_WORLD_RANK=0 perfk record -o recording.perfk --trace --budget off -F 1 "
        "-e counters=page-faults/1,io,omp,mem --events steady.events"
    ),
    steady=[*DEEP, "-fopenmp"],
)
def test_the_bpf_ring(guest):
    recording = guest.recording()
    assert (guest.directory / "output").read_text().replace("ready\ndone\n", "") == OUTPUT

    def recorded(metric, *path):
        return recording.folded("-m", metric).through(*path).total()

    def lost(words):
        (row,) = (row for row in recording.csv_rows("info") if words in row["description"])
        return int(row["value"])

    missed = ROUNDS - recorded("write_bytes", "play_counted", "play")
    print(f"\n{guest.kernel}: {missed} of {ROUNDS} rounds found the ring full")
    assert missed > ROUNDS / 2
    assert lost("I/O calls went missing in a full ring") == missed + 1  # It also says "done".
    # The ring may have filled up in the middle of a round.
    for words, each_round in RECORDS_OF_A_ROUND.items():
        assert abs(lost(words) - each_round * missed) <= each_round, words
    assert -1 <= lost("a longer period helps") - missed <= OTHER_FAULTS


@in_guest(
    while_stopped(
        f"{' '.join(AS_UNPRIVILEGED)} perfk record -e counters=page-faults/1",
        # No record follows the lost ones.
        ending="kill -INT $recorder; while grep -qx perfk-work /proc/$recorder/task/*/comm; "
        "do sleep 0.2; done; echo >gate",
    ),
    steady=[SOURCE],
)
def test_a_users_rings(guest):
    recording = guest.recording()
    recorded = recording.folded("-m", "page-faults").through("play_counted", "play").total()
    lost = recording.losses()["lost_samples"]
    print(f"\n{guest.kernel}: {recorded} recorded, {lost} lost")
    assert lost > ROUNDS / 2
    assert recorded + lost == ROUNDS
