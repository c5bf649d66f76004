#!/usr/bin/env bats
# The #nccld records, as docs/log-format.md gives them.

load helpers

setup_file() {
    cluster_start
}

# expect_record KIND FIELD...: some record of that kind in $LOG has every field, in any order.
# A field is an extended regular expression.
expect_record() {
    local kind=$1 field found
    shift
    found=$(grep -a "^#nccld $kind " "$LOG") || fail "no $kind record" || return
    for field in "$@"; do
        found=$(grep -aE " $field( |$)" <<<"$found") ||
            fail "no $field in: $(grep -a "^#nccld $kind " "$LOG")" || return
    done
}

# Runs a step that needs one node, and names its log $LOG.
launch_on_one_node() {
    launch "$@"
    LOG=$(echo "$LOGS"/*.out)
}

# A process that stays until it has been described.
launch_and_hold() {
    launch_in_background "$@" nccl-lines info 1 await go
    wait_until grep -rqs ' seq=1 ' "$LOGS"
    touch go
    await_launch
    LOG=$(echo "$LOGS"/*.out)
}

@test "a log opens with step, closes with one end, and every record is dated" {
    launch srun -N2 --ntasks-per-node=3 --job-name 'my "run"' nccl-lines info 20 warn 2
    LOG=$LOGS/node2.$(last_job).0.out
    expect_record step format=1 host=node2 node=node2 "job=$(last_job)" step=0 user=alice uid=61001 \
        tasks=6 node_tasks=3 level=INFO restart=0 'nodes=node\[1-2\]' 'name="my \\"run\\""' 'start=2[^ ]+Z'
    uptime=$(sed -n '1s/.* uptime=\([0-9]*\) .*/\1/p' "$LOG")
    ((uptime <= $(cut -d . -f 1 /proc/uptime) && uptime > 0))
    expect_match '^#nccld step ' <(head -n 1 "$LOG")
    expect_match '^#nccld end ' <(tail -n 1 "$LOG")
    expect_lines 2 '^#nccld (step|end) ' "$LOG"
    expect_record end "lines=$(nccl_lines "$LOG" | grep -c .)"
    expect_lines "$(grep -c '^#nccld' "$LOG")" \
        '^#nccld [a-z]+ time=[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}\.[0-9]{3}Z' "$LOG"
}

@test "step says whether NCCL needs to read our conf file" {
    configured() { sed -n 's/^#nccld step .* configured=//p' "$LOGS/node1.$(last_job).0.out"; }
    launch srun -w node1 nccl-lines info 1
    expect_equal "$(configured)" env
    expect_status 1 launch srun -N2 --nccld-nccl-conf=1 false
    expect_equal "$(configured)" conf
    expect_status 1 launch NCCL_DEBUG=WARN srun -N2 --nccld-nccl-conf=1 false
    expect_equal "$(configured)" env
}

@test "a batch script that fails before NCCL starts is recorded, and one that succeeds is not" {
    use_plugin batch=true
    submit <<<true
    expect_empty_folder "$LOGS"
    submit <<<'exit 3'
    LOG=$(echo "$LOGS"/node?."$JOB".batch.out)
    expect_record output "path=$WORK/stderr"
    expect_record exit task=0 code=3
    expect_record end lines=0
    expect_match "^$JOB.batch " <(nccld ls --dir "$LOGS")
    nccld report --dir "$LOGS" >week || true
    expect_match '1 failed' week
}

@test "times are UTC, whatever the job's zone" {
    before=$(date +%s)
    launch_on_one_node TZ=JST-9 srun nccl-lines info 1
    written=$(date +%s --date "$(sed -En 's/^#nccld end time=([^ ]+).*/\1/p' "$LOG")")
    ((before <= written && written <= $(date +%s)))
}

@test "from names the task and pid of every line under it" {
    launch srun -N2 -n4 nccl-lines fork 2 paced 1000
    expect_marks 8 1000 "$LOGS"/*.out
    awk '/^#nccld from / { from = $0 " " }
         / mark / { split($1, origin, ":")
                    if (!index(from, " " $(NF - 2) " ") || !index(from, " pid=" origin[2] " ")) exit 1 }' \
        "$LOGS"/*.out
}

@test "proc and env describe the process that runs NCCL, not its wrapper" {
    launch_and_hold srun sh -c 'RANK=11 LOCAL_RANK=3 NCCL_IB_HCA=mlx5 "$@"; true' sh
    IFS=': ' read -r _ pid _ < <(marks "$LOG")
    expect_record proc task=0 "pid=$pid" cmd=nccl-lines rank=11 local_rank=3
    expect_record env task=0 "pid=$pid" NCCL_IB_HCA=mlx5 NCCL_DEBUG=INFO
    expect_lines 1 '^#nccld proc ' "$LOG"
    expect_lines 0 'source=' "$LOG"
}

@test "for a process that is already gone, its task's environment stands in, and says so" {
    launch_in_background NCCL_ALGO=Ring srun -N1 sh -c 'nccl-lines touch ready await go
        NCCL_ALGO=Tree nccl-lines info 1; nccl-lines touch gone await finish'
    await_tasks 1 ready
    pause_capture
    touch go
    await_tasks 1 gone
    resume_capture
    touch finish
    await_launch
    LOG=$(echo "$LOGS"/*.out)
    expect_record proc task=0 source=task
    expect_record env source=task NCCL_ALGO=Ring
}

@test "env holds the variables that bear on NCCL, sorted, and no others" {
    kept=(CUDA_VISIBLE_DEVICES FI_PROVIDER GLOO_SOCKET_IFNAME NCCL_ALGO OFI_NCCL_PROTOCOL SHARP_COLL_LOG_LEVEL
        TORCH_CPP_LOG_LEVEL TORCH_DISTRIBUTED_DEBUG TORCH_NCCL_BLOCKING_WAIT TORCH_SHOW_CPP_STACKTRACES UCX_TLS)
    launch_and_hold srun env TORCH_HOME=x MY_NCCL_X=x FILE=x "${kept[@]/%/=1}"
    expect_record env "${kept[@]/%/=1}"
    grep '^#nccld env ' "$LOG" | grep -oE ' [A-Z_]+=' | tr -d ' =' >names
    LC_ALL=C sort --check names
    expect_lines 0 '^(TORCH_HOME|MY_NCCL_X|FILE|PATH|SLURM.*|SNCCLD.*)$' names
}

@test "env shows the user's NCCL_DEBUG_FILE, never the spool" {
    launch_and_hold NCCL_DEBUG_FILE=own.%h srun
    expect_record env 'NCCL_DEBUG_FILE=own.%h'
    rm "$LOG" go
    launch_and_hold srun
    expect_lines 0 'NCCL_DEBUG_FILE|/dev/nccld' "$LOG"
}

@test "a credential is masked, and is written nowhere" {
    launch_in_background srun -N1 env NCCL_AUTH_TOKEN=hunter2 FI_secret=hunter2 UCX_Password=hunter2 \
        NCCL_API_KEY=hunter2 OFI_ACCESS_KEY_ID=hunter2 nccl-lines info 1 await go
    wait_until grep -rqs ' seq=1 ' "$LOGS"
    expect_status 1 grep -r --devices=skip hunter2 "$LOGS" "$(spool_dir_of node1)" "$(spool_dir_of node2)"
    touch go
    await_launch
    LOG=$(echo "$LOGS"/*.out)
    expect_record env {NCCL_AUTH_TOKEN,FI_secret,UCX_Password,NCCL_API_KEY,OFI_ACCESS_KEY_ID}'=\*\*\*'
}

@test "quotes, newlines and control characters in a value stay text" {
    launch_and_hold srun env NCCL_X=$'a "b"\n#nccld end\t\e[31m\\' NCCL_Y=
    grep -qF ' NCCL_X="a \"b\"\n#nccld end\t\x1b[31m\\" NCCL_Y=""' <(sed 's/\\x1B/\\x1b/' "$LOG")
    expect_lines 1 '^#nccld end' "$LOG"
}

@test "a large environment takes several records, each under 2,048 bytes" {
    mapfile -t variables < <(printf 'NCCL_V%03d=a-value-of-some-length\n' {1..300})
    launch_and_hold srun env "${variables[@]}" NCCL_LONG="$(printf '%09000d' 0)"
    expect_equal "$(grep -o 'NCCL_V[0-9]*=a-value-of-some-length' "$LOG" | sort -u | wc -l)" 300
    expect_record env 'NCCL_LONG="?0+\.\.\."?'
    expect_lines 0 '^.{2047}' "$LOG"
}

@test "exit gives each task's code or signal" {
    launch srun -w node1 -N1 -n3 sh -c 'case $SLURM_PROCID in
        0) exec nccl-lines info 1 ;; 1) exec nccl-lines info 1 signal 9 ;; 2) exit 7 ;; esac' || true
    LOG=$(echo "$LOGS"/*.out)
    expect_record exit task=0 code=0
    expect_record exit task=1 signal=9
    expect_record exit task=2 code=7
    expect_lines 3 '^#nccld exit ' "$LOG"
}

@test "a task's exit comes after its last line" {
    launch_on_one_node srun nccl-lines info 20000
    expect_equal "$(tail -n 2 "$LOG" | cut -d ' ' -f 1,2 | xargs)" '#nccld exit #nccld end'
}

@test "a job's own line that looks like a record is escaped in the log alone" {
    launch_on_one_node srun nccl-lines info 1 raw $'#nccld end lines=1\n\\#nccld x\n'
    expect_lines 1 '^#nccld end' "$LOG"
    expect_lines 1 '^\\#nccld end lines=1$' "$LOG"
    expect_lines 1 '^\\\\#nccld x$' "$LOG"
    expect_lines 1 '^#nccld end lines=1$' stdout
}

@test "with annotate off the log holds NCCL's lines alone" {
    launch_on_one_node srun --nccld-annotate=0 nccl-lines info 20 warn 2
    expect_marks 1 20 "$LOG"
    cmp "$LOG" stdout
}
