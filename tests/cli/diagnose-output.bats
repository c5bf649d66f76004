#!/usr/bin/env bats
# How nccld finds a job's output and Slurm's word, and joins them to the logs. scontrol and squeue
# are stand-ins here; tests/cluster/diagnose.bats has the real ones, and accounting.bats has sacct.
# shellcheck disable=SC2154 # bats' run sets stderr

load diagnose

ZERO=1740798000
TIME_LIMIT='slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2025-03-01T03:00:09 DUE TO TIME LIMIT ***'

raises() {
    printf '[rank%s]: %s\n' "$1" 'Traceback (most recent call last):' "$1" "${2:-ValueError: corrupt sample}"
}

ordinary_lines() {
    seq -f 'step %g' "$1"
}

# slurm_knows STATE [FIELD]...: the controller has job 7, whose output is 7.out.
slurm_knows() {
    touch slurm.conf
    stand_in squeue "echo '7|7|${OWNER:-$UID}|$1|$ZERO|$ZERO|${END:-$((ZERO + 10))}|0'"
    stand_in scontrol "printf '%s\n' 'JobId=7 JobName=train' '   JobState=$1 Reason=None ${*:2}' \
        '   StdOut=$PWD/${OUTPUT:-7.out}'"
}

record_output() {
    sed -i "1a#nccld output time=2025-03-01T03:00:00.000Z path=$1" logs/n1.7.0.out
}

@test "the recorded output is read, a rank leads to its host, and the report says what was read" {
    write_logs 3 each=2 workers=2 '9 0-5 exit 1'
    record_output "$PWD/7.out"
    { ordinary_lines 3 && raises 3; } >7.out
    slurm_knows FAILED
    run -1 nccld diagnose 7
    expect_in "${lines[0]}" 'job 7.0: failed' '7.out; Slurm says FAILED'
    expect_in "${lines[1]}" 'rank 3 on n2 raised an exception'
    expect_in "$output" '7.out:5  [rank3]: ValueError: corrupt sample' "not n2's: the traceback starts at 7.out:4"
    [[ $output != *--exclude* ]]
}

@test "with no Slurm at all, the recorded output is still read" {
    write_logs 3 '9 0-2 exit 1'
    record_output "$PWD/7.out"
    raises 1 >7.out
    ((UID)) || chown nobody 7.out logs/*
    rm bin/s*
    expect_equal "$(PATH=$PWD/bin nccld diagnose --json 7 | jq -c '.findings[0].hosts')" '["n2"]'
}

@test "a job with no logs is judged by scontrol's output, or by Slurm's word alone" {
    slurm_knows FAILED
    raises 1 >7.out
    expect_equal "$(answer 7)" 'failed app-exception rank 1'
    rm 7.out
    expect_equal "$(answer 7)" 'failed task-failed'
    slurm_knows NODE_FAIL FailedNode=n3
    expect_equal "$(answer 7)" 'failed node-failure n3'
    slurm_knows TIMEOUT
    expect_equal "$(answer 7)" 'failed ended-by-slurm'
}

@test "a job's name cannot say which node failed" {
    slurm_knows NODE_FAIL
    sed -i 's/JobName=train/JobName=x FailedNode=n9/' bin/scontrol
    expect_equal "$(answer 7)" 'failed node-failure'
    sed -i 's/Reason=None/& FailedNode=n3/' bin/scontrol
    expect_equal "$(answer 7)" 'failed node-failure n3'
}

@test "a copy of the output beside the logs is not read twice" {
    write_logs 3 '9 0-2 exit 1'
    raises 1 | tee slurm-7.out >logs/slurm-7.out
    OUTPUT=slurm-7.out slurm_knows FAILED
    run -1 nccld diagnose 7
    expect_in "${lines[0]}" 'nothing dropped; slurm-7.out; Slurm says'
}

@test "a job that nobody knows is an error" {
    refuses 7 diagnose 7
}

@test "a Slurm that does not answer is given up on" {
    write_logs 3 '9 0-2 exit 0'
    touch slurm.conf
    stand_in squeue 'exec sleep 600'
    run -0 --separate-stderr timeout 120 nccld diagnose 7
    expect_in "$stderr" squeue 'going on without it'
}

@test "a path that was found is read only if it is a regular file of the job's user" {
    slurm_knows FAILED
    mkfifo 7.out
    run -1 --separate-stderr timeout 60 nccld diagnose 7
    expect_in "$stderr" "7.out: it is not a regular file of the job's user"
    rm 7.out
    raises 1 >7.out
    OWNER=$((UID + 1)) slurm_knows FAILED
    run -1 --separate-stderr nccld diagnose 7
    expect_in "$stderr" "7.out: it is not a regular file of the job's user"
    [[ $output != *ValueError* ]]
}

@test "an output with a fixed name is not read once a later job has written over it" {
    OUTPUT=train.out slurm_knows FAILED
    raises 1 >train.out
    touch -d "@$((ZERO + 309))" train.out
    expect_equal "$(answer 7)" 'failed app-exception rank 1'
    touch -d "@$((ZERO + 311))" train.out
    expect_equal "$(answer 7)" 'failed task-failed'
}

@test "an id means the job that has it now, but with --dir the one whose logs are there" {
    write_logs 3 '9 0-2 exit 0'
    ZERO=$((ZERO + 86400)) slurm_knows NODE_FAIL FailedNode=n3
    expect_equal "$(answer --dir logs 7)" clean
    expect_equal "$(answer 7)" 'failed node-failure n3'
    run -1 nccld diagnose 7
    expect_in "${lines[0]}" 'left out the logs of an earlier job with this id, from 2025-03-01'
}

@test "the logs of a job that waits to run again are its own" {
    write_logs 3 '9 1 signal 11' '20 0,2 signal 15'
    stand_in squeue "echo '7|7|$UID|PENDING|$((ZERO + 86400))|N/A|N/A|1'"
    expect_equal "$(answer 7)" 'failed task-failed n2 rank 1'
}

@test "the output of an earlier job with the same id is left out, and said to be" {
    write_logs 3 '9 0-2 exit 0'
    raises 1 >logs/slurm-7.out
    touch -d "@$((ZERO - 40 * 86400))" logs/slurm-7.out
    run -0 --separate-stderr nccld diagnose 7
    expect_in "$stderr" 'slurm-7.out: it was not written while the job ran'
}

@test "files named beside a job are joined to it, and an Xid is matched by the GPU's bus id" {
    write_logs 3 each=2 '9 0-5 signal 6'
    xid() { echo "Mar 01 03:00:08 $1 kernel: NVRM: Xid (PCI:0000:$2:00): 79, GPU has fallen off the bus." >journal; }
    xid n2 2b
    expect_equal "$(answer 7 journal)" 'failed gpu-xid n2 rank 3'
    run -1 nccld diagnose 7 journal
    expect_in "${lines[0]}" journal
    expect_in "$output" --exclude=n2
    xid n2 9b
    expect_equal "$(answer 7 journal)" 'failed task-failed'
    xid n9 2b
    expect_equal "$(answer 7 journal)" 'failed task-failed'
}

@test "each line of the output goes to its own step, and a time limit only to the step that ran" {
    write_logs 3 '9 0-2 exit 1'
    STEP=1 write_logs 3 '100 0-2 signal 15'
    sed -i '1s/start=2025-03-01T03:00:00/start=2025-03-01T03:00:10/' logs/*.7.1.out
    { raises 1 && echo 'srun: error: n[1-3]: tasks 0-2: Exited with exit code 1' && echo "$TIME_LIMIT"; } >logs/slurm-7.out
    expect_equal "$(nccld diagnose --json 7 | jq -r '[.findings[] | "\(.step) \(.kind)"] | join(", ")')" \
        '0 app-exception, 1 ended-by-slurm'
}

@test "the lines of another job in the same file are passed over" {
    write_logs 3 '9 0-2 signal 15'
    { raises 1 && echo "${TIME_LIMIT/JOB 7/JOB 6}" && echo "$TIME_LIMIT"; } >logs/slurm-7.out
    expect_equal "$(answer 7)" 'failed ended-by-slurm'
}

@test "a failure after the last step with logs is not clean" {
    write_logs 3 '9 0-2 exit 0'
    raises 0 >logs/slurm-7.out
    expect_equal "$(answer 7)" 'failed app-exception rank 0'
}

@test "a hang that lasted until the time limit is the cause, and the limit is not" {
    write_logs 3 '1 0-2 call' '2 0,2 call' '900 0-2 signal 15'
    echo "$TIME_LIMIT" >logs/slurm-7.out
    expect_equal "$(answer 7)" 'failed hang-after-init n2 rank 1'
}

@test "a time limit accuses no launcher that answered it first, and says what counting calls would add" {
    write_logs 3 each=2 workers=2 '900 2 exit 1' '930 0,4 signal 9'
    echo "$TIME_LIMIT" >logs/slurm-7.out
    expect_equal "$(answer 7)" 'failed ended-by-slurm'
    run -1 nccld diagnose 7
    expect_in "$output" 'if it had hung' --nccld-count-calls=1
}

@test "LINES_AFTER_LAST_WORDS: a program that prints on has handled its exception" {
    prints() { joined n1 0 && raises 0 | cut -d ' ' -f 2- && ordinary_lines "$1"; }
    prints 30 | expect 'unknown app-exception'
    prints 31 | expect clean
}

@test "LINES_BEFORE_EXIT: more may come between an exception and its exit" {
    prints() { raises 0 | cut -d ' ' -f 2- && ordinary_lines "$1" && echo 'srun: error: n1: task 0: Exited with exit code 1'; }
    prints 5 | expect 'failed app-exception n1'
    # From here on, any process may have printed it.
    prints 6 | expect 'failed app-exception'
    prints 300 | expect 'failed app-exception'
    prints 301 | expect 'failed task-failed'
}

@test "an error with no rank was handled if work follows, and PyTorch gives others their rank" {
    write_logs 3 '5 2 exit 1' '6 0-1 loses n3' '9 0-1 exit 1'
    for error in 'OSError: [Errno 5] Input/output error' 'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 1 GiB' \
        'ImportError: flash_attn'; do
        { raises 0 "$error" | cut -d ' ' -f 2- && ordinary_lines 20 && echo 'loss is NaN' &&
            raises 0 'RuntimeError: Connection reset by peer'; } >logs/slurm-7.out
        expect_equal "$(answer 7)" 'failed task-failed n3 rank 2'
    done
    { echo 'WARNING: Stale file handle' && ordinary_lines 20; } >logs/slurm-7.out
    expect_equal "$(answer 7)" 'failed task-failed n3 rank 2'
}

@test "a script fails of its last error, and not of one that a good step got over" {
    write_logs 3 '9 0-2 exit 0'
    slurm_knows FAILED
    for handled in $'Traceback (most recent call last):\nOSError: [Errno 5] Input/output error' 'WARNING: Stale file handle'; do
        { echo "$handled" && ordinary_lines 3 && raises 0 'KeyError: accuracy' | cut -d ' ' -f 2-; } >7.out
        expect_in "$(nccld diagnose 7 | sed -n 2p)" 'KeyError: accuracy'
    done
}

@test "a step that says why comes before one that was merely killed, or was only a check" {
    write_logs 3 '20 0-2 signal 9'
    STEP=1 write_logs 3 '9 1 signal 11' '15 0,2 exit 1'
    expect_in "$(nccld diagnose 7 | head -n 1)" 'job 7.1: failed'
    write_logs 3 joined=0 '0.1 0-2 exit 127'
    sed -i '1s/start=2025-03-01T03:00:00/start=2025-03-01T03:00:01/' logs/*.7.1.out
    printf '%s\n' 'ibstat: command not found' 'srun: error: n1: task 0: Exited with exit code 127' >logs/slurm-7.out
    expect_in "$(nccld diagnose 7 | head -n 1)" 'job 7.1: failed'
}

@test "ls does not call a step failed that its script may have ended on purpose" {
    write_logs 3 '9 0-2 signal 9'
    STEP=1 write_logs 3 '8 0-2 exit 0'
    slurm_knows COMPLETED
    expect_equal "$(answer 7)" 'unknown hang-after-init'
    expect_equal "$(nccld ls --json | jq -c '[.steps[].state] | sort')" '["completed","unknown"]'
}

@test "a later job's failure in the same file takes no line that names this job" {
    write_logs 3 '9 0-2 signal 15'
    sed -i "1a#nccld output from=0 path=$PWD/train.log" logs/n1.7.0.out
    { echo "$TIME_LIMIT" && raises 1 && echo 'srun: error: n2: task 1: Exited with exit code 1'; } >train.log
    expect_equal "$(answer 7 train.log)" 'failed ended-by-slurm'
}

@test "steps that fail side by side hide none of their errors" {
    write_logs 3 '9 0-2 exit 1'
    STEP=1 write_logs 3 '8 0-2 exit 2'
    { raises 1 'RuntimeError: CUDA error: uncorrectable ECC error encountered' && raises 2; } >logs/slurm-7.out
    expect_equal "$(nccld diagnose --json 7 | jq -c '[.findings[] | select(.step == null) | .kind, .hosts[]] | sort')" \
        '["app-exception","cuda-fault"]'
}

@test "an array's task has an output of its own if %a or %j is in its path" {
    raises 1 >output
    with_path() {
        write_logs 3 '9 0-2 exit 1'
        sed -i -e '1s/ start=/ array_job=5 array_task=2&/' -e "1a#nccld output from=0 own=true path=$1" logs/*
        answer logs/* output
    }
    for path in /a/slurm-5_2.out /a/7.out /a/7/out /a/run_2/b/out; do
        expect_equal "$(with_path "$path")" 'failed app-exception n2 rank 1'
    done
    for path in /a/all.out /a/slurm-5.out /gpt2/out; do
        expect_equal "$(with_path "$path")" 'failed app-exception'
    done
}

@test "a step keeps its lines though a good one began beside it" {
    write_logs 3 '9 0-2 exit 1'
    STEP=1 write_logs 3 '8 0-2 exit 0'
    sed -i "1a#nccld output from=0 own=true path=$PWD/logs/slurm-7.out" logs/n1.*
    raises 1 >logs/slurm-7.out
    expect_equal "$(answer 7)" 'failed app-exception n2 rank 1'
}

@test "WORK_LIMIT: events beyond it are left out, and said to be" {
    for ((step = 0; step < 600; step++)); do header n1 7 "$step" && record exit 1 task=0 code=1; done >logs/n1.7.0.out
    ends() { yes "nccld: job 7 failed"$'\n'"$TIME_LIMIT" | head -n "$((2 * $1))" >logs/slurm-7.out && nccld diagnose 7 | head -n 1; }
    [[ $(ends 100) != *'too many errors'* ]]
    expect_in "$(ends 1000)" 'too many errors to keep all'
}

@test "JOB_END_MS: a step that ended well before the job was not ended with it" {
    write_logs 3 '9 0-2 signal 15'
    steps_ended() { nccld diagnose --json 7 | jq -c '[.findings[] | select(.kind == "ended-by-slurm").step]'; }
    END=$((ZERO + 308)) slurm_knows TIMEOUT
    expect_equal "$(steps_ended)" '["0"]'
    END=$((ZERO + 310)) slurm_knows TIMEOUT
    expect_equal "$(steps_ended)" '[null]'
}

@test "quoted text stays text on a terminal" {
    raises 1 $'ValueError: \e]0;title\a\e[2J' >output
    run -1 script --quiet --return --command 'NO_COLOR=1 nccld diagnose output' /dev/null
    expect_in "$output" ValueError title
    [[ $output != *[$'\e\a']* ]]
}

@test "ls tells Slurm's reasons from a failed task, by the output or by Slurm" {
    ending() { nccld ls 7 | tail -n 1 | sed 's/.*  //; s/:.*//' && nccld ls --json 7 | jq -r '.steps[0] | .ended_by, .state'; }
    write_logs 3 '9 0-2 signal 15'
    touch -d "@$((ZERO + 9))" logs/*
    expect_equal "$(ending | xargs)" 'failed null failed'
    for pair in TIMEOUT:'time limit time-limit' CANCELLED:'cancelled cancelled' NODE_FAIL:'node failure node-failure'; do
        slurm_knows "${pair%:*}"
        expect_equal "$(ending | xargs)" "${pair#*:} failed"
    done
    stand_in squeue 'exit 1'
    echo "$TIME_LIMIT" >logs/slurm-7.out
    touch -d "@$((ZERO + 9))" logs/*
    expect_equal "$(ending | xargs)" 'time limit time-limit failed'
}

@test "ls keeps a task that failed long before the time limit" {
    write_logs 3 '9 1 exit 3' '900 0,2 signal 15'
    echo "$TIME_LIMIT" >logs/slurm-7.out
    touch -d "@$((ZERO + 900))" logs/*
    expect_in "$(nccld ls 7)" 'time limit: ' n2 'code 3'
}

@test "ls, report and diagnose name the culprit of a hang, and not the victim that failed first" {
    write_logs 3 '1 0-2 call' '2 0,2 call' '602 0 signal 6' '603 2 signal 6' '610 1 signal 15'
    expect_equal "$(answer 7)" 'failed hang-after-init n2 rank 1'
    finding=$(nccld diagnose --json 7 | jq -c '.findings[0]')
    expect_equal "$(nccld ls --json | jq -c '.steps[0].cause')" "$finding"
    expect_equal "$(nccld report --since 2025-01-01 --json | jq -c '.failures[0] | del(.user, .restart, .time)')" \
        "$(jq -c 'del(.time)' <<<"$finding")"
    expect_in "$(nccld ls)" "failed: $(jq -r .summary <<<"$finding")"
}
