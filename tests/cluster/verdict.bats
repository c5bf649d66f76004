#!/usr/bin/env bats
# nccld's answer at the end of a failed job's stderr: who gets it, and what it says.

load helpers

setup_file() {
    cluster_start --nodes 3
}

# Task 1 crashes, and the others fail a second later.
export TRAIN='if [ $SLURM_PROCID = 1 ]; then exec nccl-lines start 1 sleep 500 signal 11; fi
    exec nccl-lines start 1 sleep 1500 exit 1'

# expect_verdict JOB PATTERN [FILE]: it stands once, at the very end.
expect_verdict() {
    local file=${3:-stderr}
    expect_lines 1 '^nccld: job ' "$file" || return
    expect_match "^nccld: job $1 failed$2" "$file" || return
    sed -n '/^nccld: job /,$p' "$file" >verdict
    (($(wc -l <verdict) <= 6)) || fail 'more than six lines' || return
    expect_equal "$(grep -vc '^nccld: ' verdict)" 0
}

expect_no_verdict() {
    expect_lines 0 'nccld: ' stdout stderr
}

@test "an srun outside a batch job names the rank that failed first, and keeps its status" {
    expect_status 139 launch srun -N3 bash -c "$TRAIN"
    expect_verdict "$(last_job)" ': rank 1 on node2 died of signal 11'
    expect_match '^nccld: next: look for its core file' stderr
    expect_equal "$(tail -n 1 stderr)" "nccld: more: nccld diagnose $(last_job)"
    expect_lines 0 'nccld: ' stdout
}

@test "a batch job gets it once, after all else, with or without batch" {
    for batch in 0 1; do
        submit -N3 --nccld-batch=$batch <<'END'
srun true
srun bash -c "$TRAIN"
srun false
echo tidying up >&2
exit 7
END
        expect_verdict "$JOB" ': rank 1 on node2 died of signal 11'
        expect_match 'ExitCode=7:0' <(scontrol show job "$JOB")
    done
}

@test "a script that goes on after a crash gets it, whether srun or the script ran the program" {
    submit -N3 <<<'srun bash -c "$TRAIN"; echo done'
    expect_verdict "$JOB" ', though its script went on: rank 1 on node2 died of signal 11'
    expect_match 'JobState=COMPLETED' <(scontrol show job "$JOB")

    submit --nccld-batch=1 <<<'nccl-lines start 1 sleep 300 signal 11; echo done'
    expect_verdict "$JOB" ', though its script went on: .*SIGSEGV'

    submit -N2 <<<'srun nccl-lines start 1 signal 9; echo done'
    expect_verdict "$JOB" ', though its script went on: .*SIGKILL'
}

@test "gather is not advised for a shared folder, though a node has no log there" {
    submit -N3 <<<'srun bash -c "[ \$SLURM_PROCID != 2 ] || exec sleep 1; exec nccl-lines start 1 sleep 500 exit 1"'
    expect_verdict "$JOB" ': '
    expect_equal "$(tail -n 1 stderr)" "nccld: more: nccld diagnose $JOB"
}

@test "a script that fails after its steps have succeeded has its own error quoted" {
    submit -N2 <<<'srun nccl-lines start 1; cp missing.pt model.pt'
    expect_verdict "$JOB" ": it exited with code 1; .*cannot stat 'missing.pt'"
}

@test "after scancel, a node that is slow to close its log is not accused" {
    JOB=$(as_user alice sbatch --parsable -o stdout -e stderr -N3 --wrap \
        "srun bash -c '[ \$SLURM_PROCID = 2 ] && trap \"\" TERM; exec nccl-lines start 1 touch up sleep 60000'")
    await_tasks 3 up
    scancel "$JOB"
    wait_until no_jobs
    expect_verdict "$JOB" ': the job was cancelled$'
    expect_lines 0 'node[0-9]|exclude' verdict
}

@test "the time limit is named, even if the script catches the signal and exits by itself" {
    JOB=$(as_user alice sbatch --parsable -o stdout -e stderr -N2 -t 10 --wrap \
        "trap 'exit 1' TERM; srun nccl-lines start 1 touch up sleep 90000 & wait")
    await_tasks 2 up
    scontrol update "job=$JOB" TimeLimit=0:01 EndTime=now+1
    wait_until -t 90 no_jobs
    expect_verdict "$JOB" ': the job met its time limit'
}

@test "a job that succeeds gets nothing, even if it kills a server of its own or leaves one running" {
    launch srun -N2 nccl-lines start 1
    expect_no_verdict

    submit -N2 <<'END'
srun --overlap nccl-lines start 1 touch left sleep 60000 &
srun --overlap nccl-lines start 1 touch killed sleep 60000 &
until [ -e killed.1 ] && [ -e left.1 ]; do sleep 0.1; done
kill $!
wait $!
exit 0
END
    expect_match 'Killed' stderr
    expect_no_verdict
    nccld diagnose --dir "$LOGS" "$JOB" >diagnosis || true
    expect_match "^job $JOB.[01]: unknown" diagnosis
    expect_lines 0 "^job $JOB.*: failed" diagnosis

    submit <<'END'
srun --overlap nccl-lines start 1 touch first sleep 60000 &
first=$!
until [ -e first.0 ]; do sleep 0.1; done
srun --overlap nccl-lines start 1 touch second sleep 60000 &
until [ -e second.0 ]; do sleep 0.1; done
kill $first
wait $first
exit 0
END
    expect_no_verdict

    submit -N2 <<'END'
srun nccl-lines start 1 touch up sleep 60000 &
until [ -e up.1 ]; do sleep 0.1; done
kill -KILL $!
sleep 1
END
    expect_no_verdict
}

@test "a step that only answers no is no crash, and hides no later one" {
    # On one node, it leaves no log.
    for question in 'srun test -e checkpoint' 'srun -N1 -n1 -w node2 test -e checkpoint'; do
        submit -N2 -w 'node[1-2]' <<<"$question || echo starting afresh; srun nccl-lines start 1"
        expect_match 'JobState=COMPLETED' <(scontrol show job "$JOB")
        expect_no_verdict
        expect_status 3 nccld diagnose --dir "$LOGS" "$JOB" >diagnosis
        expect_match '^next +nothing, if the script meant to go on' diagnosis

        submit -N2 -w 'node[1-2]' <<<"$question || echo starting afresh; srun bash -c \"\$TRAIN\""
        expect_verdict "$JOB" ': rank 1 on node2 died of signal 11'
        expect_match 'died of signal 11' <(nccld diagnose --dir "$LOGS" "$JOB" | sed -n 2p)
    done

    submit -N2 <<<'srun test -e checkpoint || echo starting afresh; srun nccl-lines start 1; cp a b'
    expect_verdict "$JOB" ": it exited with code 1; .*cannot stat 'a'"
    expect_match "the job failed; .*cannot stat 'a'" <(nccld diagnose --dir "$LOGS" "$JOB" | sed -n 2p)

    submit -N2 <<<'srun bash -c "kill -SEGV \$\$"; echo done'
    expect_verdict "$JOB" ', though its script went on: .*SIGSEGV'
}

@test "a check that fails before the work begins does not make a good job fail" {
    for check in 'srun no-such-tool' 'srun -N1 -n1 no-such-tool' 'srun ls /no/such/file'; do
        submit -N2 <<<"$check || true; srun nccl-lines start 1"
        expect_no_verdict
        expect_status 3 nccld diagnose --dir "$LOGS" "$JOB" >diagnosis
        expect_match '^next +nothing, if the script meant to go on' diagnosis
    done
    submit -N2 <<<'srun nccl-lines start 1; srun no-such-tool; echo done'
    expect_verdict "$JOB" ', though its script went on: .*no-such-tool'
}

@test "a crash that a retry made good does not hide why the script then failed" {
    local retry='srun bash -c "$TRAIN" || srun nccl-lines start 1'
    for batch in false true; do
        use_plugin "batch=$batch"
        submit -N2 -w 'node[1-2]' <<<"$retry; cp a b"
        expect_verdict "$JOB" ": .*cannot stat 'a'"
        nccld diagnose --dir "$LOGS" "$JOB" >diagnosis || true
        expect_match '^nccld: also: another step failed$' stderr
        expect_match "cannot stat 'a'" <(sed -n 2p diagnosis)
        expect_match 'rank 1 on node2 died of signal 11' diagnosis

        submit -N2 -w 'node[1-2]' <<<"$retry; exit 1"
        expect_lines 0 '^nccld: also' stderr
        expect_verdict "$JOB" ': rank 1 on node2 died of signal 11'
    done
}

@test "what earlier jobs and attempts left in an appended output is not this one's cause" {
    printf '%s\n' 'Traceback (most recent call last):' '  File "t.py", line 3, in <module>' \
        'ValueError: bad shape' >traceback
    export RAISE='[ $SLURM_PROCID = 0 ] || { cat traceback >&2; exit 1; }; sleep 1'
    local jobs=()
    for script in 'srun bash -c "$RAISE"' 'srun nccl-lines start 1 exit 4' 'srun bash -c "$RAISE"'; do
        jobs+=("$(as_user alice sbatch --parsable -N2 -o all --open-mode append --wrap "$script")")
        wait_until no_jobs
    done
    expect_status 1 launch nccld diagnose --dir "$LOGS" "${jobs[1]}"
    expect_match 'exited with code 4' stdout
    expect_lines 0 'bad shape' stdout
    expect_status 1 launch nccld diagnose --dir "$LOGS" "${jobs[2]}"
    expect_match "starts at all:$(grep -n ^Traceback all | sed -n '2s/:.*//p')$" stdout
    expect_lines 1 '^nccld: job .*exited with code 4' all
    expect_lines 2 '^nccld: job .*bad shape' all
    expect_lines 1 "starts at all:$(grep -n ^Traceback all | sed -n '2s/:.*//p')$" all

    expect_status 4 launch bash -c 'srun -N2 nccl-lines start 1 exit 4 2>>all'
    expect_lines 2 '^nccld: job .*exited with code 4' all

    JOB=$(as_user alice sbatch --parsable -N2 -o again --open-mode append --wrap \
        '[ "$SLURM_RESTART_COUNT" ] && exec srun bash -c "$RAISE"; srun nccl-lines start 1 touch up sleep 60000')
    await_tasks 2 up
    scontrol requeue "$JOB"
    run_again "$JOB"
    wait_until -t 90 no_jobs
    expect_lines 1 '^nccld: job .*was requeued' again
    expect_lines 1 '^nccld: job .*bad shape' again
}

@test "its lines return to the margin of a terminal that --pty has made raw" {
    expect_status 3 launch script -qec 'srun -N2 --pty nccl-lines start 1 exit 3' /dev/null
    expect_lines 3 $'^nccld: [^\r]*\r$' stdout
}

@test "a job of one node gets it only if it used NCCL" {
    expect_status 1 launch srun false
    expect_no_verdict
    submit --nccld-batch=1 <<<'srun false'
    expect_no_verdict

    expect_status 3 launch srun nccl-lines start 1 exit 3
    expect_verdict "$(last_job)" ': rank 0 on node1 exited with code 3'
    submit -N2 <<<'srun /no/such/program'
    expect_verdict "$JOB" ': .*could not start its command'
}

@test "it can be turned off, and a job that is not captured gets none" {
    expect_status 1 launch srun -N2 --nccld-verdict=0 false
    expect_no_verdict
    expect_status 1 launch SNCCLD_VERDICT=No srun -N2 false
    expect_no_verdict
    submit -N2 --nccld-verdict=0 <<<'srun false'
    expect_no_verdict

    use_plugin enabled=0
    submit -N2 <<<'srun false'
    expect_no_verdict
    submit -N3 <<<'srun --nccld-enabled=1 bash -c "$TRAIN"; echo done >&2'
    expect_verdict "$JOB" '.*: rank 1 on node2 died'
}

@test "with logs on the nodes' own disks, the output is read, and the gather command works" {
    use_plugin out-dir=/tmp/logs
    submit -N3 <<<'srun bash -c "$TRAIN"'
    expect_verdict "$JOB" ': rank 1 on node2 died of signal 11'
    expect_lines 0 exclude verdict

    command=$(sed -n 's/^nccld: more: //p' stderr)
    expect_equal "$command" "nccld gather $JOB -o logs-$JOB && nccld diagnose logs-$JOB"
    expect_status 1 launch bash -c "$command"
    expect_match 'logs from 3 of 3 nodes' stdout
}

@test "the command names a folder of the user's own, as a shell takes it" {
    expect_status 139 launch srun -N3 --nccld-out-dir="it's here/%j" bash -c "$TRAIN"
    expect_verdict "$(last_job)" ': rank 1 on node2 died'
    expect_status 1 launch bash -c "cd / && $(sed -n 's/^nccld: more: //p' stderr)"
    expect_match '^cause +rank 1 on node2 died' stdout
}

@test "each srun in an allocation speaks of its own step, and a heterogeneous job goes by its id" {
    expect_status 1 launch salloc -N3 bash -c 'srun bash -c "$TRAIN" 2>first; srun false 2>second'
    expect_verdict "$(last_job)" ': rank 1 on node2 died' first
    expect_verdict "$(last_job).1" ': 3 tasks exited with code 1' second

    submit -N1 : -N1 <<<'srun true : nccl-lines start 1 signal 11'
    expect_verdict "$JOB" ': rank 1 on node2 died of signal 11'
    expect_status 1 launch nccld diagnose --dir "$LOGS" "$JOB"
    expect_lines 1 '^job ' stdout
    expect_match 'nothing dropped' stdout
}

@test "it starts a line of its own after a progress bar" {
    submit -N2 <<<'srun -Q false; printf "60%%\r" >&2; exit 1'
    expect_verdict "$JOB" ': 2 tasks exited'
}

@test "it is no evidence when the output is read again" {
    submit -N2 <<<'srun bash -c "echo RuntimeError: CUDA error: uncorrectable ECC error encountered >&2; exit 1"'
    expect_verdict "$JOB" '.*ECC'
    expect_status 1 nccld diagnose --explain stderr >with
    sed -i '/^nccld: /d' stderr
    expect_status 1 nccld diagnose --explain stderr >without
    diff without with

    expect_status 3 nccld diagnose verdict >alone 2>&1
    expect_lines 0 ECC alone
}

@test "array tasks that fail together ask Slurm nothing, and do not read the shared folder" {
    install -d bin
    printf '#!/bin/sh\nexec strace -f -o %s/calls.$$ -e trace=execve,connect,openat /mnt/bin/nccld "$@"\n' \
        "$WORK" | install /dev/stdin bin/nccld
    for nodes in 1 2; do
        rm -f calls.*
        JOB=$(as_user alice PATH="$WORK/bin:$PATH" sbatch --parsable -N$nodes --array 1-3 -o %a.out \
            --nccld-batch=1 --wrap 'srun nccl-lines start 1 exit 2')
        wait_until no_jobs
        for task in 1 2 3; do
            expect_verdict "${JOB}_$task" ': .*exited with code 2' $task.out
        done
        expect_lines 3 execve calls.*
        expect_lines 0 "connect\(.*AF_INET|\"$LOGS/?\".*O_DIRECTORY" calls.*
    done
}
