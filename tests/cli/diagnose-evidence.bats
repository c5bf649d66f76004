#!/usr/bin/env bats
# What counts as evidence, and which verdict follows from it.

load diagnose

WATCHDOG='[rank0]:[E ProcessGroupNCCL.cpp:1] [Rank 0] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=5, OpType=ALLREDUCE, NumelIn=8, NumelOut=8, Timeout(ms)=600000)'

@test "a job that had the plugin on is not told to turn it on" {
    { header n1 7 0 && record exit 2 task=0 code=0 && record end 3; } >logs/n1.7.0.out
    echo 'srun: error: n1: task 0: Exited with exit code 2' >logs/slurm-7.out
    run nccld diagnose 7
    expect_in "$output" 'code 2'
    [[ $output != *--nccld-enabled* ]]
    run nccld diagnose logs/slurm-7.out
    expect_in "$output" --nccld-enabled=1
}

@test "a job that used NCCL and logged nothing through NCCL_CONF_FILE is told that its NCCL may be too old" {
    advice() {
        { header n1 7 0 "configured=$1" && record exit 2 task=0 code=1 && record end 3; } >logs/n1.7.0.out
        echo "$2" >logs/slurm-7.out
        nccld diagnose 7 | grep -c -e --nccld-nccl-conf=0
    }
    expect_equal "$(advice conf "$WATCHDOG")" 1
    expect_equal "$(advice env "$WATCHDOG")" 0
    expect_equal "$(advice conf 'no such file')" 0
}

raises() {
    printf '%s\n' 'Traceback (most recent call last):' '  File "train.py", line 9, in main' "$1" | sed "s/^/${2:+[rank$2]: }/"
}

@test "one node's log and the job's output are 1 of 4, name nobody, and say how to get the rest" {
    write_logs 4 '0 '{0,2,3}' no-log' '1 1 exit 2'
    story 4 | grep -v '^#nccld' >logs/slurm-7.out
    echo 'srun: error: n[1-4]: tasks 0-3: Exited with exit code 2' >>logs/slurm-7.out
    expect_equal "$(answer 7)" 'failed task-failed'
    run -1 nccld diagnose 7
    expect_in "$output" 'logs from 1 of 4 nodes' 'no log from n[1,3-4]' 'nccld gather 7 -o DIR'
    sed -i 's/Exited with exit code 2/Segmentation fault/; s/code=2/signal=11/' logs/*
    expect_equal "$(answer 7)" 'failed task-failed'
}

@test "a log that the plugin could not write is incomplete, and its node did not die" {
    lost() { echo "slurmstepd: error: nccld: n2: $1" >logs/slurm-7.out; }
    write_logs 3 '9 0,2 times-out n2' '20 0,2 exit 1'
    expect 'failed node-silent n2' 7
    for words in "cannot write NCCL's log to /logs/n2.7.0.out: No space left on device" \
        "96 bytes of NCCL's log were dropped from the log file: it stalled or fell too far behind" \
        "/logs does not answer; the end of NCCL's log may be missing there"; do
        lost "$words"
        expect 'failed ib-retry-exceeded n2' 7
        write_logs 3 '9 0,2 exit 0'
        run -0 nccld diagnose 7
        expect_in "$output" 'the log is incomplete on n2'
        [[ $output != *'nothing dropped'* ]]
        write_logs 3 '9 0,2 times-out n2' '20 0,2 exit 1'
    done
}

@test "a log with no end, or no log, is a suspect only if the others' whole logs lead to it" {
    story 4 '10 0,2 times-out n2' '20 0,2-3 signal 15' | expect 'failed node-silent n2'
    story 4 '10 0,2 times-out n4' '20 0,2-3 signal 15' | expect 'failed ib-retry-exceeded n4'
    story 4 '600 0 exit 1' '610 2-3 signal 15' | expect 'failed task-failed'
    story 4 '0 1 no-log' '10 0 loses n2' '20 0,2-3 signal 15' | expect 'failed node-silent n2'
    story 4 '0 1,3 no-log' '10 0 loses n2' '20 0,2 signal 15' | sed '/host=n4/,$d' | expect 'failed peer-lost'
    story 4 '0 1 no-log' '9 3 exit 0' '10 0 loses n2' '20 0,2 signal 15' | expect 'failed peer-lost'
    story 3 '9 0-1 exit 0' | expect 'unknown node-silent'
    run -1 nccld diagnose - < <(story 4 '20 0,2-3 signal 9')
    expect_in "$output" 'the log on n2 has no end'
    [[ $output != *--exclude* ]]
}

@test "a node that closed a connection is not dead, and is not excluded" {
    expect_in "$(story 4 '10 0,2 times-out n2' '20 0,2-3 signal 15' | nccld diagnose -)" --exclude=n2
    [[ $(story 4 '10 0,2 loses n2' '20 0,2-3 signal 15' | nccld diagnose -) != *--exclude* ]]
}

@test "if Slurm says that a node failed, but not which, it is the only one whose log has no end" {
    echo 'slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2025-03-01T03:00:09 DUE TO NODE FAILURE ***' >logs/slurm-7.out
    write_logs 4 '9 0,2-3 signal 15'
    expect 'failed node-failure n2' 7
    write_logs 4 '9 0,2 signal 15'
    expect 'failed node-failure' 7
}

@test "a node of the step that never uses NCCL is no finding" {
    with_idle_node() { story 3 "$@" | sed 's/nodes=n\[1-3\]/nodes=n[1-4]/'; }
    with_idle_node '9 0-2 exit 0' | expect clean
    run -1 nccld diagnose - < <(with_idle_node '9 1 exit 1' '20 0,2 signal 15')
    expect_in "$output" 'cause    rank 1 on n2 exited with code 1'
    [[ $output != *n4* && $output != *gather* ]]
}

@test "LONGEST_WATCHDOG_MS: logs that all stopped long ago may be cut, unless Slurm says that the job runs" {
    behind_for() { write_logs 3 "ago=$1" '0 0-2 call' '0 0,2 call'; }
    behind_for 2300
    expect 'unknown hang-after-init n2' 7
    behind_for 2401
    expect 'unknown hang-after-init' 7
    expect_in "$(nccld diagnose 7)" 'may be cut short' 'look at rank 1 on n2'
    stand_in squeue "echo '7|7|$UID|RUNNING|$((EPOCHSECONDS - 2500))|$((EPOCHSECONDS - 2500))|N/A|0'"
    expect 'unknown hang-after-init n2' 7
}

@test "DATE_DOUBT_MS: a kernel line from outside the step's time is left out, and said to be" {
    xid() { echo "$1 n2 kernel: NVRM: Xid (PCI:0000:1b:00): 79, GPU has fallen off the bus." >journal; }
    write_logs 3 '9 0-2 signal 6'
    for date in 'Mar 01 02:55:01' 2025-03-01T04:05:08.5+01:00 'Sat 2025-03-01 03:00:08 UTC'; do
        xid "$date"
        expect_equal "$(answer 7 journal)" 'failed gpu-xid n2 rank 1'
    done
    for date in 'Mar 01 02:54:59' 'Dec 31 03:00:08' 2025-03-01T03:00:08+0100 2024-03-01T03:00:08Z 'Sat 2025-03-01 03:05:10 UTC'; do
        xid "$date"
        expect_equal "$(answer 7 journal)" 'failed task-failed'
    done
    expect_in "$(nccld diagnose 7 journal)" "1 kernel line from outside the job's time left out"
    echo '[Fri Mar  1 03:00:08 2024] NVRM: Xid (PCI:0000:1b:00): 79, GPU has fallen off the bus.' >journal
    expect_equal "$(answer 7 journal)" 'failed task-failed'
    xid 'Feb 28 22:00:08'
    expect_equal "$(TZ=EST5 answer 7 journal)" 'failed gpu-xid n2 rank 1'
}

@test "so is one with only the seconds since the boot, if we know when its host booted" {
    xid() { echo "$1 NVRM: Xid (PCI:0000:1b:00): 79, GPU has fallen off the bus." >dmesg; }
    write_logs 3 '9 0-2 signal 6'
    for n in 1 2 3; do sed -i "1s/ start=/ uptime=${n}000000&/" "logs/n$n.7.0.out"; done
    for prefix in 'n2: [2000008.000000]' 'n2: [1999000.000000]'; do
        xid "$prefix"
        expect_equal "$(answer 7 dmesg)" 'failed gpu-xid n2 rank 1'
    done
    for prefix in 'n2: [  512.000000]' 'n2: [1998000.000000]' 'n2: [3000008.000000]' '[2500000.000000]'; do
        xid "$prefix"
        expect_equal "$(answer 7 dmesg)" 'failed task-failed'
    done
    expect_in "$(nccld diagnose 7 dmesg)" "1 kernel line from outside the job's time left out"
    rm logs/n3.*
    expect_equal "$(answer 7 dmesg)" 'failed gpu-xid'
}

@test "a kernel line counts while any host of the step still logs" {
    write_logs 3 '9 0 exit 0' '3600 1-2 call'
    echo '2025-03-01T04:00:01Z n2 kernel: NVRM: Xid (PCI:0000:1b:00): 79, GPU has fallen off the bus.' >journal
    expect_equal "$(answer 7 journal)" 'failed gpu-xid n2 rank 1'
}

@test "a kernel line from just before a step is its cause only if nothing better is" {
    with_lines() {
        write_logs 3 "${@:2}"
        sed -i '1s/ start=/ uptime=9000&/' logs/*
        for prefix in 'n2: [ 8880.000000]' '2025-03-01T02:58:00Z n2 kernel:'; do
            echo "$prefix $1" >dmesg
            answer 7 dmesg
        done | uniq
    }
    local xid='NVRM: Xid (PCI:0000:1b:00): 79, GPU has fallen off the bus.'
    expect_equal "$(with_lines "$xid" '9 0-2 exit 1')" 'failed gpu-xid n2 rank 1'
    expect_equal "$(with_lines "$xid" '5 2 signal 11' '9 0-1 exit 1')" 'failed task-failed n3 rank 2'
    expect_equal "$(with_lines "$xid" '9 0-2 exit 0')" 'clean gpu-xid'
    expect_equal "$(with_lines 'Out of memory: Killed process 5 (python) total-vm:1kB' '9 0-2 exit 0')" clean
}

@test "an error that was got over does not hide a kill on a host whose log we lack" {
    write_logs 3 '0 2 no-log' '10 0-1 exit 1'
    for words in 'WARNING: read failed: Stale file handle' $'Traceback (most recent call last):\nKeyError: 1\nstep 1'; do
        printf '%s\n' "$words" '[rank0]: RuntimeError: Connection reset by peer' 'srun: error: n3: task 2: Killed' \
            'srun: error: n1: task 0: Exited with exit code 1' >logs/slurm-7.out
        expect_equal "$(answer 7)" 'failed task-failed n3 rank 2'
    done
}

@test "a signal that leaves no core file is not said to" {
    expect_in "$(story 3 '5 1 signal 12' '9 0,2 exit 1' | nccld diagnose -)" '(SIGUSR2)' 'sbatch --signal'
}

@test "an Xid that is a notice, or that we do not know, accuses nobody" {
    for number in 162 176 999; do
        story 3 "8 1 record kernel event=xid number=$number bus=1b000" '9 0-2 exit 1' | expect 'failed task-failed'
        story 3 "8 1 record kernel event=xid number=$number bus=1b000" '9 0-2 exit 0' | expect 'clean gpu-xid'
    done
}

@test "an exception that was handled is not pinned on a rank that is killed later, nor on a good job" {
    { raises 'FileNotFoundError: shard-20.tar' && echo 'step 3'; } >logs/slurm-7.out
    write_logs 2 each=2 workers=2 '9 0-3 record gone code=0' '10 0-3 exit 0'
    expect_equal "$(answer 7)" clean
    write_logs 2 each=2 workers=2 '9 3 record gone signal=9' '10 0 record gone code=1' '11 0-3 exit 1'
    echo 'failed (exitcode: -9) local_rank: 1 (pid: 103) of binary: python' >>logs/slurm-7.out
    expect_equal "$(answer 7)" 'failed task-failed n2 rank 3'
}

@test "an exception of a rank that then ended well is no cause" {
    raises 'KeyError: 3' 1 >logs/slurm-7.out
    write_logs 3 '9 0-2 exit 1'
    expect_equal "$(answer 7)" 'failed app-exception n2 rank 1'
    write_logs 3 '9 1 exit 0' '9 0,2 exit 1'
    expect_equal "$(answer 7)" 'failed task-failed'
}

@test "only an error that cannot come from a host clears it" {
    write_logs 3 '9 0-2 exit 1'
    raises 'KeyError: 3' 1 >logs/slurm-7.out
    expect_in "$(nccld diagnose 7)" "the program's fault, not n2's"
    raises 'OSError: [Errno 19] No such device' 1 >logs/slurm-7.out
    expect_in "$(nccld diagnose 7)" 'the program or that host may be at fault'
}

@test "a crash is not hidden by a script that goes on, and a job that kills its helpers has not failed" {
    script() { story 1 "$@" '20 0 exit 0' | sed 's/step=0/step=batch/' | answer -; }
    expect_equal "$(script '9 0 record gone signal=11')" 'failed task-failed n1 rank 0'
    expect_equal "$(script '9 0 record gone code=1' | cut -d ' ' -f 1)" failed
    expect_equal "$(script '9 0 record gone signal=15')" clean
    expect_equal "$(script '9 0 record gone signal=9')" 'unknown task-failed'
    expect_equal "$(script each=2 workers=2 '9 0 record gone signal=15' '9.1 1 record gone code=1')" clean
    expect_equal "$(script each=2 workers=2 '9 0 record gone code=0' '9.1 1 record gone signal=9')" clean
    story 3 '9 1 record gone signal=11' '9.1 1 exit 0' '10 0,2 record gone code=1' '11 0,2 exit 0' | expect 'failed task-failed n2'
}

@test "a script that only passes on its srun's failure adds no finding" {
    script_fails() { story 1 joined=0 '12 0 exit 139' | sed 's/step=0/step=batch/' >logs/n1.7.batch.out; }
    findings() { nccld diagnose --json 7 | jq -c '[.findings[] | [.step, .hosts]]'; }
    script_fails
    expect_equal "$(findings)" '[["batch",[]]]'
    echo 'srun: error: n2: task 1: Segmentation fault' >logs/slurm-7.out
    expect_equal "$(findings)" '[[null,["n2"]]]'
    write_logs 3 '9 1 signal 11' '11 0,2 signal 15'
    expect_equal "$(findings)" '[["0",["n2"]]]'
}

@test "a rank that exits with 0 while the others need it is said to have" {
    write_logs 2 each=2 workers=2 '9 3 record gone code=0' '12 0-2 record gone code=1' '13 0-3 exit 1'
    for rank in 0 1 2; do
        raises 'RuntimeError: [gloo/transport/tcp/pair.cc:561] Connection closed by peer' "$rank"
    done >logs/slurm-7.out
    run -1 nccld diagnose 7
    expect_in "$output" 'cause    rank 3 on n2 exited with code 0'
    [[ $output != *'kernel log'* ]]
}

@test "a rank that the others ran ahead of is named only with a second witness" {
    ahead() { story 4 '0 0-3 call' '0 1-3 call' '0 1-3 call' "$@" '610 0-3 signal 15'; }
    ahead | expect 'failed hang-after-init'
    ahead '600 1-3 abort' | expect 'failed hang-after-init n1'
    ahead '600 0-3 abort' | expect 'failed hang-after-init'
}

@test "while rank 0 writes a checkpoint, the others have waited for it and nothing has failed" {
    run -3 nccld diagnose - < <(story 4 ago=90 '0 0-3 call' '0 1-3 call')
    [[ $output == *'the others have waited 9'?' s for rank 0 on n1'* ]]
}

@test "a running step is clean only if its calls advance, and else says how long it has been silent" {
    story 3 ago=5 '0 0-2 call' | expect clean
    story 3 ago=5 | expect unknown
    run -3 nccld diagnose - < <(story 3 ago=7300)
    expect_in "$output" 'silent for 2 h'
    write_logs 3 ago=7300
    echo 'step 9' >logs/slurm-7.out
    touch -d '10 minutes ago' logs/slurm-7.out
    expect_in "$(nccld diagnose 7)" 'silent for 10 min'
}

@test "a time limit asks for more time only if the job was seen at work until then" {
    next_after() {
        printf '%s\n' "$1" 'slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2025-03-01T03:15:00 DUE TO TIME LIMIT ***' >logs/slurm-7.out
        nccld diagnose 7
    }
    write_logs 3 '900 0-2 signal 15'
    expect_in "$(next_after 'step 1')" 'next     it may have hung'
    expect_in "$(next_after '[2025-03-01 03:01:00,123] step 1')" '14 min after its last output' 'next     it may have hung'
    expect_in "$(next_after '[2025-03-01 03:14:50,123] step 900')" 'next     ask for more time'
    write_logs 3 '899.9 0-2 call' '900 0-2 signal 15'
    expect_in "$(next_after 'step 1')" 'next     ask for more time'
}

@test "a job with no log here is told to gather, and a log that was never written is not asked for" {
    stand_in squeue "echo '7|7|$UID|FAILED|1740798000|1740798000|1740798010|0'"
    expect_in "$(nccld diagnose 7)" 'nccld gather 7 -o DIR; if not, run with --nccld-enabled=1'
    write_logs 3 '0 1 no-log' '9 0,2 exit 1'
    expect_in "$(nccld diagnose 7)" 'no log from n2'
    echo "slurmstepd: error: nccld: n2: cannot write NCCL's log to /logs: Permission denied" >logs/slurm-7.out
    run -1 nccld diagnose 7
    expect_in "$output" 'incomplete on n2'
    [[ $output != *gather* ]]
}

@test "victims that lose each other are not told as lost hosts, and sockets are no note beside a cause" {
    run -1 nccld diagnose - < <(story 4 '0 0-3 info Channel 00/0 : 0[0] -> 1[0] [send] via NET/Socket/0' \
        '9 1 signal 11' '9.5 0 loses n2' '9.6 2 loses n1' '20 0,2-3 exit 1')
    expect_in "$output" 'then     2 processes on n[1,3] lost the connection to a peer'
    [[ $output != *sockets* ]]
}

@test "once a rank has died, fresh logs with no end may be cut too: a crash is named, and an exit is not" {
    story 3 ago=60 '1 1 signal 11' | sed '/^#nccld end /d' | expect 'failed task-failed n2'
    story 3 ago=60 '1 1 exit 1' | sed '/^#nccld end /d' | expect 'failed task-failed'
}
