#!/usr/bin/env bats
# nccld with real accounting: slurmdbd and MariaDB. Each test waits until slurmctld has forgotten its
# job, so that only sacct can have given the answer.

load helpers

# Older releases of bats cannot skip a whole file, so each test is skipped by itself.
setup_file() {
    export SKIP_REASON=
    if ! type slurmdbd mariadbd &>/dev/null; then
        SKIP_REASON='slurmdbd or MariaDB is not installed: run scripts/install-deps.sh accounting'
    elif ! cluster_start --nodes 3 --accounting --conf MinJobAge=2 --conf SlurmdTimeout=10 --conf ReturnToService=2 \
        --conf AuthInfo=socket=/mnt/slurm/munge/socket,cred_expire=5; then
        has_broken_database_client || return
        SKIP_REASON="slurmdbd cannot start: this MariaDB's client library allows it no columns (error 5027)"
    fi
}

setup() {
    [[ -z $SKIP_REASON ]] || skip "$SKIP_REASON"
    begin_test
}

teardown() {
    [[ -n $SKIP_REASON ]] || end_test
}

# start SCRIPT SBATCH_ARGUMENT...: sets $JOB.
start() {
    JOB=$(as_user alice sbatch --parsable "${@:2}" --wrap "$1")
}

is_forgotten() {
    [[ -z $(squeue --noheader --states all) ]] &&
        ! sacct --noheader --allocations --jobs "$JOB" --format State | grep -E 'PENDING|RUNNING'
}

await_forgotten() {
    wait_until -t 120 no_jobs
    wait_until -t 120 is_forgotten
}

# expect_diagnosis STATUS ARGUMENT...: alice asks. The text is in stdout, and the JSON in answer.
expect_diagnosis() {
    as_user alice nccld diagnose --json "${@:2}" >answer || true
    expect_status "$1" launch nccld diagnose "${@:2}"
}

expect_answer() {
    expect_equal "$(jq -c "$1" answer)" "$2"
}

RAISE='printf "[rank0]: %s\n" "Traceback (most recent call last):" "ValueError: corrupt sample" >&2'

@test "an array's id gives all its tasks, with logs or without" {
    # Task 3 has the id 5, and so must not take slurm-1_5.out for its own.
    start 'case $SLURM_ARRAY_TASK_ID in
        1) srun nccl-lines info 1 exit 1 ;;
        4) true ;;
        5) '"$RAISE"'; false ;;
        *) srun nccl-lines info 1 ;;
    esac' --array=0-5
    await_forgotten
    expect_diagnosis 1 "$JOB"
    expect_match "^6 jobs: 2 failed \(${JOB}_1, ${JOB}_5\), 4 clean$" stdout
    expect_match "^job ${JOB}_3.0: clean .*dropped; slurm-${JOB}_3.out; Slurm says COMPLETED$" stdout
    expect_match "^job ${JOB}_5(.batch)?: failed" stdout
    expect_lines 1 '^cause .*ValueError: corrupt sample' stdout
    expect_diagnosis 0 "${JOB}_4"
    expect_diagnosis 1 "${JOB}_5"
    expect_answer '[.jobs[].id]' "[\"${JOB}_5\"]"
}

@test "tasks that wait are counted, and a cancelled array has failed" {
    start 'srun nccl-lines info 1 touch up await go' --array=0-9%1
    await_tasks 1 up
    expect_diagnosis 3 "$JOB"
    expect_match "^job ${JOB}_\[1-9%1\]: unknown .*Slurm says PENDING$" stdout
    scancel "$JOB"
    await_forgotten
    expect_diagnosis 1 "$JOB"
    expect_answer '[.findings[].kind] | unique' '["ended-by-slurm"]'
}

@test "a heterogeneous job's id gives the steps of every component" {
    start 'srun nccl-lines info 1 : nccl-lines info 1; srun --het-group=1 -n1 -N1 nccl-lines info 1 exit 3; true' \
        -w node1 : -w node2
    await_forgotten
    expect_diagnosis 1 "$JOB"
    expect_match "^job $JOB.0: clean +logs from 2 of 2 nodes" stdout
    expect_match "^job $JOB\+1.1: failed" stdout
    expect_answer '.findings[0].hosts' '["node2"]'
}

@test "an output named by %x-%j is found, even if the job left no log" {
    install -d -o alice logs
    SLURM_PROCID=0 as_user alice sh -c "$RAISE" 2>"logs/train-999999.out"
    start "$RAISE; false" -J train -o logs/%x-%j.out
    await_forgotten
    rm -f "$LOGS"/*
    expect_diagnosis 1 "$JOB"
    expect_match "^job $JOB: failed +no log of NCCL's; train-$JOB.out; Slurm says FAILED$" stdout
    expect_match 'ValueError: corrupt sample' stdout
}

WAIT_ON_FIRST_ATTEMPT='if [ -z "$SLURM_RESTART_COUNT" ]; then set -- touch up await go; fi'

@test "a requeued job that then ran is degraded, and gather asks the nodes of every attempt" {
    use_plugin out-dir=/tmp/local
    start "$WAIT_ON_FIRST_ATTEMPT"'; srun nccl-lines info 1 "$@"' --array=7 -w node1
    await_tasks 1 up
    scontrol requeue "$JOB"
    run_again "$JOB" ReqNodeList=node2
    await_forgotten
    launch nccld gather "${JOB}_7" -o out
    expect_match 'from 2 of 2 nodes' stdout
    expect_diagnosis 1 --dir out "$JOB"
    expect_answer '[.verdict, [.steps[] | [.restart, .verdict]], [.findings[].hosts[]]]' \
        '["degraded",[[0,"failed"],[1,"clean"]],[]]'
    expect_match "^job ${JOB}_7.0: failed .*Slurm says REQUEUED$" stdout
}

# kill_node NODE: its processes end with no word to anyone, as when it loses power.
kill_node() {
    local pids
    mapfile -t pids < <(pgrep --ns "$(<"/mnt/slurm/$1.pid")" --nslist uts)
    kill -STOP "${pids[@]}"
    kill -KILL "${pids[@]}"
}

revive_node() {
    rm -rf "/mnt/slurm/$1" "/mnt/nodes/$1"
    start_node "$1"
}

@test "a node that died is named after the requeue, and is blamed in both its jobs but no suspect" {
    local jobs=()
    for name in first second; do
        start "${WAIT_ON_FIRST_ATTEMPT/up/$name}"'; srun nccl-lines info 1 "$@"' -N2 -x node3
        jobs+=("$JOB")
        await_tasks 2 "$name"
    done
    wait_until test "$(echo "$LOGS"/node2.*.0.out | wc -w)" = 2
    kill_node node2
    for JOB in "${jobs[@]}"; do
        run_again "$JOB" ExcNodeList=node2
    done
    await_forgotten
    revive_node node2

    expect_diagnosis 1 "$JOB"
    expect_answer '[.verdict, .findings[0].kind, .findings[0].hosts]' '["degraded","node-failure",["node2"]]'
    expect_match "^job $JOB: degraded" stdout
    launch nccld report --json
    expect_equal "$(jq -c '[.unasked, [.failures[] | [.kind, .hosts]]]' stdout)" \
        '[[],[["node-failure",["node2"]],["node-failure",["node2"]]]]'
    expect_equal "$(jq -c '.hosts[0] | [.host, .blamed, .suspect]' stdout)" '["node2",2,false]'

    # With no log of the first attempt, only FailedNode can name it, which came in Slurm 23.02.
    rm "$LOGS"/*."$JOB".*
    expect_diagnosis 1 "$JOB"
    expect_answer '[.verdict, .findings[0].kind, .findings[0].hosts]' \
        "[\"degraded\",\"node-failure\",[$( (($(slurm_release) < 2302)) || echo '"node2"')]]"
}
