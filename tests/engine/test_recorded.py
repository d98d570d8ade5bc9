from support import rows

import replay

STATES = "SELECT warp, start_cycle, cycles, reason, pc FROM warp_states ORDER BY ALL"


def test_recorded_cycles_and_reasons_are_kept(write):
    trace = write(
        "t.csv", "sm,smsp,warp,pc,cycle,reason\n2,1,0,0,100,\n2,1,1,0,101,\n2,1,0,16,110,lg_throttle\n2,1,1,16,104,\n"
    )

    assert rows("SELECT basis, cycles, policy IS NULL FROM replay_kernels", trace) == [("recorded", 11, True)]
    assert rows(STATES, trace) == [
        (0, 100, 1, "selected", 0),
        (0, 101, 9, "lg_throttle", 16),
        (0, 110, 1, "selected", 16),
        (1, 101, 1, "selected", 0),
        (1, 102, 2, "misc", 16),
        (1, 104, 1, "selected", 16),
    ]


def test_control_bits_give_the_reason_of_a_gap(write):
    code = 'pc,sass,stall_count,write_scoreboard,wait_mask\n0,"LDG.E R0, [R2.64]",3,1,0\n16,"FADD R1, R0, R0",1,,2\n'
    folder = write("instructions.csv", code).parent
    write("warp_traces.csv", "warp,pc,cycle\n0,0,0\n0,16,50\n")

    assert rows(STATES, folder)[1:3] == [(0, 1, 2, "wait", 16), (0, 3, 47, "long_scoreboard", 16)]


def test_warp_numbers_can_repeat_across_schedulers(write):
    trace = write("t.csv", "sm,smsp,warp,pc,cycle\n0,0,0,0,5\n0,1,0,0,5\n1,0,0,0,5\n")

    assert rows("SELECT sum(warps), sum(active_cycles) FROM replay_schedulers", trace) == [(3, 3)]
    assert replay.analyze(trace).ok


def test_cycles_that_run_backwards_are_not_replayed(write):
    trace = write("t.csv", "warp,pc,cycle\n0,0,9\n0,16,3\n")

    [(reason,)] = rows("SELECT reason FROM replay_skipped", trace)

    assert "do not rise" in reason
