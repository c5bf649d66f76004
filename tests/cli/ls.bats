#!/usr/bin/env bats
# nccld ls.
# shellcheck disable=SC2154 # bats' run sets stderr

load logs

step_field() {
    nccld ls --json | jq -c ".steps[0] | $1"
}

chatter() {
    seq -f 'a:1:1 [0] NCCL INFO %g' 5000
}

@test "lists steps with their user, start, nodes, size and end" {
    finished_log a 9 0 'nodes=a,b,c'
    finished_log b 9 0 'nodes=a,b,c'
    { header a 10 batch && record exit 5 task=1 code=1 && record exit 4 task=3 signal=9; } >logs/a.10.batch.out
    header a 12 0 array_job=11 array_task=4 'name="é b"' >logs/a.12.0.out
    touch logs/notes.txt
    expect_equal "$(nccld ls | sed 's/failed: .*signal 9.*/failed: signal 9/')" "\
JOB.STEP  USER   NAME   START (UTC)          NODES  SIZE  END
9.0       alice  train  2026-03-01T04:00:00    2/3  768B  completed
10.batch  alice  train  2026-03-01T04:00:00      1  292B  failed: signal 9
11_4.0    alice  é b    2026-03-01T04:00:00      1  212B  unfinished"
    expect_equal "$(step_field '[.job, .step, .hosts, .nodes, .nodes_expected, .bytes, .state]')" \
        "[9,\"0\",\"a,b\",2,3,$(cat logs/?.9.0.out | wc -c),\"completed\"]"
    expect_equal "$(nccld ls 11_4 | wc -l)" 2
}

@test "a file with no records is listed by its name and owner" {
    echo 'a:1:1 [0] NCCL INFO x' >logs/worker-0.7.4294967291.out
    expect_equal "$(step_field '[.id, .user, .start, .state]')" "[\"7.batch\",\"$(id -un)\",null,\"unknown\"]"
}

@test "finds a failure far from the end of any node's log" {
    {
        header b 9 0 node_tasks=2
        record exit 1 task=5 code=3
        chatter
    } >logs/b.9.0.part1.out
    { header b 9 0 node_tasks=2 && chatter && record exit 2 task=6 signal=15 && record end 3; } >logs/b.9.0.out
    touch -d '1 hour ago' logs/b.*
    finished_log a 9 0
    expect_equal "$(step_field '[.files, .first_failure.task, .first_failure.code]')" '[3,5,3]'
}

@test "a requeued job is judged by its last attempt" {
    { header a 9 0 && record exit 1 task=0 signal=15; } >logs/a.9.0.out
    {
        header b 9 0 && record exit 1 task=1 signal=15 && record end 2 && chatter
        header b 9 0 restart=1 start=2026-03-01T04:00:30.000Z && chatter
        record exit 31 task=0 code=0 && record end 32
    } >logs/b.9.0.out
    expect_equal "$(step_field '[.state, .restart, .start]')" '["completed",1,"2026-03-01T04:00:30.000Z"]'
}

@test "an empty folder is no error, and says where it looked" {
    run -0 --separate-stderr nccld ls --json
    expect_equal "$(jq -c . <<<"$output")" '{"format":1,"steps":[]}'
    expect_in "$stderr" "no logs in $PWD/logs"
    touch slurm-9.out
    run -0 nccld ls slurm-9.out
    expect_in "$output" 'left out slurm-9.out'
}

# listed OPTION...
listed() {
    nccld ls --json "$@" 2>/dev/null | jq -r '[.steps[].job] | join(" ")'
}

@test "--user and --failed choose rows, alone and together" {
    finished_log a 1 0
    finished_log a 2 0 user=bob
    finished_log a 3 0 user=bob
    finished_log a 4 0 user=root
    sed -i s/code=0/code=1/ logs/a.[13].*
    expect_equal "$(listed --user bob), $(listed --failed), $(listed --failed -u bob), $(listed -u 0)" '2 3, 1 3, 3, 4'
    run -0 --separate-stderr nccld ls --user carol
    expect_equal "$output$stderr" 'nccld: no step matches'
}

# is_since TEXT DATE: a step that ended at DATE is listed, and one that ended two minutes sooner is not.
is_since() {
    local job seconds
    seconds=$(date -d "$2" +%s)
    for job in 1 2; do
        finished_log a "$job" 0
        sed -i "s/2026-03-01T[^ ]*/$(date -ud "@$((seconds + 120 * job - 180))" +%FT%TZ)/g" "logs/a.$job.0.out"
    done
    expect_equal "$1: $(listed --since "$1")" "$1: 2"
}

@test "--since takes times as people type them, in the local zone unless one is given" {
    export TZ=XXX-5:30
    is_since 90m '90 minutes ago'
    is_since ' 2 Days ago ' '2 days ago'
    is_since now-1h30m '90 minutes ago'
    is_since Today 'today 00:00'
    is_since 'yesterday 6pm' 'yesterday 18:00'
    is_since 2025-03-01 '2025-03-01 00:00'
    is_since '2025/3/1 9:05' '2025-03-01 09:05'
    is_since 2025-03-01t18:00:07.412Z '2025-03-01 18:00:07 UTC'
    is_since '2025-03-01 18:00 utc' '2025-03-01 18:00 UTC'
    is_since 2025-03-01T18:00-08:00 '2025-03-02 02:00 UTC'
    is_since @1740798000 @1740798000
    is_since "$(date -d '2 hours' +%H:%M:%S)" '22 hours ago'
    for text in 7 '1 month' 2025-02-30 01/03/25 25:00 ''; do
        refuses 'not a time such as' ls --since "$text"
    done
}

@test "a host list in thousands of records is joined, and takes no more memory than it is long" {
    {
        header n1 7 0 'nodes=n1'
        seq -f "#nccld nodes nodes=,%0200g" 3000
        record exit 2 task=0 code=1
        record end 3 lines=0
    } >logs/n1.7.0.out
    run -0 bash -c 'ulimit -v 200000 && nccld ls --json'
    expect_equal "$(jq '.steps[0].nodes_expected' <<<"$output")" 3001
}
