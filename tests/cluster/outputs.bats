#!/usr/bin/env bats
# Which step, attempt and job each line of an output file belongs to.

load helpers

setup_file() {
    cluster_start --nodes 4
}

# `raise NODE TYPE` is a task: on that node it raises, and on the others it fails a second later.
setup() {
    begin_test
    cat >raise <<'END'
#!/bin/bash
nccl-lines start 1
[ "$SLURMD_NODENAME" = "$1" ] || exec nccl-lines sleep 1200 exit 1
printf "[rank$SLURM_PROCID]: %s\n" 'Traceback (most recent call last):' "$2: on purpose" >&2
exit 1
END
    chmod +x raise
}

# expect_findings JOB VERDICT ['STEP HOST TYPE']...
expect_findings() {
    nccld diagnose --dir "$LOGS" --json "$1" >diagnosis || true
    expect_equal "$(jq -r '.verdict, ([.findings[] | [.step, .hosts[], (.summary | scan("[A-Za-z]+Error"))] |
        join(" ")] | sort[])' diagnosis | paste -s -d ,)" "$(IFS=, && echo "${*:2}")" || {
        nccld diagnose --dir "$LOGS" "$1"
        return 1
    }
}

@test "steps that run side by side keep their own errors, whichever ends first" {
    submit -N4 <<'END'
srun -N2 -n2 -w 'node[1-2]' bash -c 'sleep 3; exec ./raise node2 KeyError' &
sleep 0.5
srun -N2 -n2 -w 'node[3-4]' ./raise node3 ValueError &
wait
END
    expect_findings "$JOB" failed '0 node2 KeyError' '1 node3 ValueError'
}

@test "so do steps that fail alike and each have a file of their own" {
    submit -N2 -w 'node[1-2]' <<<'mkdir a b; srun ./raise node2 KeyError &>b/log; srun ./raise node1 ValueError &>a/log'
    expect_findings "$JOB" failed '0 node2 KeyError' '1 node1 ValueError'
}

@test "an error that may be either step's leads to no host" {
    submit -N4 <<'END'
srun -N2 -n2 -w 'node[1-2]' bash -c './raise node2 KeyError || sleep $((5 - 2 * SLURM_PROCID)); exit 1' &
sleep 0.5
srun -N2 -n2 -w 'node[3-4]' bash -c 'exec nccl-lines start 1 sleep $((3000 - 2000 * SLURM_PROCID)) exit 3' &
wait
END
    expect_findings "$JOB" failed ' KeyError' 0 1
}

@test "so does one in a file that all the tasks of an array write to" {
    cat >task <<'END'
#!/bin/bash
[ $SLURM_ARRAY_TASK_ID = 71 ] && exec srun bash -c './raise ${SLURM_NODELIST:0:4}${SLURM_NODELIST: -2:1} KeyError; sleep 4; exit 1'
srun bash -c 'exec nccl-lines start 1 sleep $((3000 - 1000 * SLURM_PROCID)) exit 3'
END
    JOB=$(as_user alice sbatch --parsable -N2 --exclusive --array 71-72 -o all --open-mode append task)
    wait_until -t 90 no_jobs
    expect_match 'KeyError' all
    nccld diagnose --dir "$LOGS" --json "${JOB}_72" >diagnosis || true
    expect_equal "$(jq -c '[.verdict, (.findings[] | select(.kind == "app-exception").hosts[])]' diagnosis)" '["failed"]'
    expect_lines 0 "^nccld: job ${JOB}_72 .* on node. raised" all
}

@test "a retry that fails alike has its own error" {
    submit -N2 -w 'node[1-2]' <<<'srun ./raise node2 KeyError || srun ./raise node2 KeyError'
    expect_findings "$JOB" failed '0 node2 KeyError' '1 node2 KeyError'
}

@test "jobs whose sruns append to one file each get only their own part" {
    local jobs=() job
    for job in '1-2 ./raise node2 KeyError' '1-2 nccl-lines start 1' '1-2 ./raise node1 ValueError' \
        '1-2 ./raise node2 IndexError' '3-4 nccl-lines start 1 exit 4'; do
        submit -N2 -w "node[${job%% *}]" <<<"srun ${job#* } >>train.log 2>&1"
        jobs+=("$JOB")
    done
    expect_findings "${jobs[0]}" failed '0 node2 KeyError'
    expect_findings "${jobs[1]}" clean
    expect_findings "${jobs[2]}" failed '0 node1 ValueError'
    expect_findings "${jobs[3]}" failed '0 node2 IndexError'
    expect_findings "${jobs[4]}" failed 0
    expect_lines 0 Error stderr

    expect_status 0 nccld diagnose --dir "$LOGS" "${jobs[1]}" train.log >diagnosis
    # With no word from Slurm, what follows the job's part may be a step of its own with no log.
    PATH=/nowhere expect_status 3 "$(command -v nccld)" diagnose --dir "$LOGS" "${jobs[1]}" >diagnosis
    expect_match 'left out a failure at the end of train.log' diagnosis
}

@test "a host that was not in the job is not named, though we lack one of its logs" {
    submit -N2 -w 'node[1-2]' <<<'srun nccl-lines start 1 exit 4 >>train.log 2>&1'
    local first=$JOB
    submit -N2 -w 'node[3-4]' <<<"srun bash -c '[ \$SLURM_PROCID = 0 ] || ./raise node4 KeyError' >>train.log 2>&1"
    rm "$LOGS/node2.$first.0.out"
    expect_findings "$first" failed 0
}

@test "a script may print the output of an earlier job, or search for an error" {
    submit -N2 -w 'node[1-2]' <<<'srun ./raise node2 KeyError 2>last'
    submit -N2 -w 'node[1-2]' <<<"cat last; srun nccl-lines start 1; set -x; ! grep 'CUDA error: uncorrectable ECC error' last"
    expect_findings "$JOB" clean
}

@test "all of a batch job's own output is the job's, even if Slurm cannot say so" {
    submit -N2 -w 'node[1-2]' <<<'srun nccl-lines start 1; srun -N1 -n1 -w node2 bash -c "kill -SEGV \$\$"'
    PATH=/nowhere expect_status 1 "$(command -v nccld)" diagnose --dir "$LOGS" "$JOB" >diagnosis
    expect_match '^cause .*node2 died of signal 11' diagnosis
}

@test "what was printed before a step began is not that step's" {
    submit -N2 -w 'node[1-2]' <<<"srun bash -c './raise node2 KeyError; true'; srun ./raise node1 ValueError"
    nccld diagnose --dir "$LOGS" --json "$JOB" >diagnosis || true
    expect_equal "$(jq -c '[.findings[] | select(.step == "1") | .hosts[]]' diagnosis)" '["node1"]'
}

@test "an attempt's end in an appended output is not the next attempt's" {
    JOB=$(as_user alice sbatch --parsable -N2 -o again --open-mode append --wrap \
        '[ "$SLURM_RESTART_COUNT" ] && exec srun nccl-lines start 1; srun nccl-lines start 1 touch up sleep 60000')
    await_tasks 2 up
    scontrol requeue "$JOB"
    run_again "$JOB"
    wait_until -t 90 no_jobs
    expect_findings "$JOB" degraded 0
    expect_equal "$(jq -c '[.steps[] | select(.restart == 1) | .verdict]' diagnosis)" '["clean"]'
}
