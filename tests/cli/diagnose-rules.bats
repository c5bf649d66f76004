#!/usr/bin/env bats
# Each rule of nccld diagnose where it holds and where it does not, and the order of causes.

load diagnose

OOM="warn Cuda failure 2 'out of memory'"
CRASH="warn Cuda failure 'unspecified launch failure'"
BEHIND=('0 0-3 call' '0 0,2-3 call')

# The same step as a job's stdout has it.
bare() {
    story "$@" | grep -v '^#nccld'
}

@test "a lost line shifts a rank's calls, and is no mismatch if all went on to close" {
    shifted() { bare 3 '0 0-2 call 1' '0 0,2 call 2' '0 0-2 call 3' "$@"; }
    shifted | expect 'failed collective-mismatch n2'
    shifted '0 0-2 destroy' | expect clean
    shifted '0 0-2 abort' | expect 'failed collective-mismatch n2'
}

@test "IMEX is behind its own thread's earlier error, and no other" {
    imex() { say n1:10:11 WARN "Cuda failure 'operation not supported'" && say "$1" WARN 'MNNVL (cliqueSize 8) is available but not working'; }
    imex n1:10:11 | expect 'failed mnnvl-imex n1'
    imex n1:10:12 | expect 'failed cuda-driver-problem n1'
}

@test "a rank that is behind may be waiting in a Send" {
    story 4 "${BEHIND[@]}" '600 0-3 signal 9' | expect 'failed hang-after-init n2'
    story 4 "${BEHIND[@]}" '0 1 send' '600 0-3 signal 9' | expect 'failed hang-after-init'
}

@test "a hang explains a GPU's error on another host, but not on its own" {
    story 4 "${BEHIND[@]}" "600 2 $CRASH" '600 0-3 signal 9' | expect 'failed hang-after-init n2'
    story 4 "${BEHIND[@]}" "600 1 $CRASH" '600 0-3 signal 9' | expect 'failed cuda-fault n2'
    story 4 "${BEHIND[@]}" "600 2 $OOM" '600 0-3 signal 9' | expect 'failed cuda-oom n3'
}

@test "a hang explains an exit on another host, and a lost connection, but not a segfault" {
    story 4 "${BEHIND[@]}" '600 2 exit 1' '610 0-3 signal 15' | expect 'failed hang-after-init n2'
    story 4 "${BEHIND[@]}" '600 2 loses n4' '610 0-3 signal 15' | expect 'failed hang-after-init n2'
    story 4 "${BEHIND[@]}" '600 2 signal 11' '610 0-3 signal 15' | expect 'failed task-failed n3'
    story 4 "${BEHIND[@]}" '600 1 exit 1' '610 0-3 signal 15' | expect 'failed task-failed n2'
}

@test "a kill after the watchdogs' aborts is the end of a hang, and no cause" {
    killed() { story 4 "${BEHIND[@]}" "$@" '630 1 signal 9' '640 0-3 signal 15'; }
    killed | expect 'failed task-failed n2'
    killed '600 0,2-3 abort' | expect 'failed hang-after-init n2'
}

@test "a failed transfer explains a hang, even if it names nobody" {
    story 4 "${BEHIND[@]}" '600 2 times-out n4' '610 0-3 signal 15' | expect 'failed ib-retry-exceeded'
}

@test "a fault explains ranks that part ways, and their calls say more than a warning of it" {
    odd() { story 3 "$@" '1 0,2 call' '1 1 call 9'; }
    odd "0 2 $OOM" | expect 'failed cuda-oom n3'
    odd '0 2 warn Mismatched collective detected' | expect 'failed collective-mismatch n2'
}

@test "a death explains a later fault, and an earlier fault is not explained" {
    story 3 '10 1 signal 11' "15 0 $OOM" '20 0,2 signal 15' | expect 'failed task-failed n2'
    story 3 "5 0 $OOM" '10 1 signal 11' '20 0,2 signal 15' | expect 'failed cuda-oom n1'
}

@test "of two faults the earlier is the cause, and if they are too close both hosts are named" {
    story 4 "10 0 $CRASH" "20 1 $OOM" | expect 'failed cuda-fault n1'
    story 4 "10 0 $OOM" "20 1 $CRASH" | expect 'failed cuda-oom n1'
    story 4 "10 0 $OOM" "10 1 $CRASH" | expect 'failed cuda-oom n1 n2'
}

@test "a port that no transfer missed is the cause only if nothing names another host" {
    story 3 '10 1 port-down' '700 0-2 signal 15' | expect 'failed ib-async-event n2'
    story 3 '10 1 port-down' '20 0 loses n3' '700 0-2 signal 15' | expect 'failed peer-lost n2 n3'
    story 3 '10 1 port-down' '700 0-2 exit 0' | expect 'degraded ib-async-event n2'
    story 3 '10 1 port-down' '20 0,2 loses n2' '30 0-2 signal 15' | expect 'failed ib-async-event n2'
    # Any crash closes connections, so those do not show that the port was missed.
    story 3 '10 1 port-down' '9000 2 signal 11' '9001 0-1 loses n3' '9002 0-1 exit 1' | expect 'failed task-failed n2 n3'
}

@test "a complaint that names nobody still comes before a hang that names nobody" {
    story 3 '0 0-2 call' '600 0 loses 10.0.0.9' '610 0-2 signal 15' | expect 'failed peer-lost'
    story 3 '0 0-2 call' '610 0-2 exit 1' | expect 'failed hang-after-init'
    story 3 '610 0-2 exit 1' | expect 'failed task-failed'
}

@test "a doubled count is a mismatch even if all ranks went on to close" {
    bare 3 '0 0,2 call 8' '0 1 call 16' '0 0-2 call' '0 0-2 destroy' | expect 'failed collective-mismatch n2'
}

@test "the first to give up on a stopped rank is never named" {
    story 2 '600 0 exit 1' '630 1 exit 1' | expect 'failed task-failed'
    story 2 each=2 workers=2 '600 0 exit 1' '630 2 exit 1' | expect 'failed task-failed'
    story 4 '600 0 exit 1' '630 1-2 exit 1' '700 3 signal 9' | expect 'failed task-failed'
    story 2 each=2 workers=2 '600 0 exit 1' '600.2 2 signal 15' | expect 'failed task-failed'
    story 2 '600 0 abort' '600 0 exit 1' '700 1 signal 9' | expect 'failed abort-without-cause'
    story 3 '0 0-2 call' '600 0 exit 1' '600 1 loses n1' '630 1-2 signal 15' | expect 'failed peer-lost'
    story 3 '600 0 abort' '600 0 signal 6' '600 1 loses n1' '630 1-2 signal 15' | expect 'failed peer-lost'
    story 3 '600 0 abort' '600 0 exit 1' '600 1 loses n1' '630 1 abort' '630 1 exit 1' '700 2 signal 9' |
        expect 'failed abort-without-cause n3'
}

@test "an exit is named where the others show that it was not waiting" {
    story 2 '600 0 exit 1' '1200 1 exit 1' | expect 'failed task-failed n1'
    story 3 '600 0 exit 1' '630 1-2 exit 1' | expect 'failed task-failed n1'
    story 3 each=2 workers=2 '600 0 exit 1' '900 2-5 signal 15' | expect 'failed task-failed n1'
    story 2 each=2 workers=2 '600 0 exit 1' '601 2 exit 0' | expect 'failed task-failed n1'
}

@test "the one host that never aborted is named, with no records too" {
    bare 3 '1 0,2 abort' | expect 'failed abort-without-cause n2'
    bare 3 '1 0-2 abort' | expect clean
    bare 3 '1 0 abort' | expect clean
    bare 3 '1 0,2 abort' '1 1 destroy' | expect clean
    bare 3 each=2 '1 0-1,3-5 abort' | expect clean
    story 2 each=2 '600 0-2 abort' '600 0-2 exit 1' '700 3 signal 9' | expect 'failed abort-without-cause n2'
    story 2 each=2 '600 0-2 abort' '600 0-2 exit 1' '600.1 3 signal 15' | expect 'failed abort-without-cause'
}

@test "from NCCL 2.30.3 on, the absence of aborts proves nothing without the subsystem DESTROY" {
    aborts_first() { story 3 "0 0-2 info NCCL version $1+cuda13.0" "${@:2}" '600 0 signal 6' '601 1-2 signal 15'; }
    aborts_first 2.29.7 | expect 'failed task-failed n1'
    aborts_first 2.30.3 | expect 'failed abort-without-cause'
    aborts_first 2.30.3 '0 0-2 record env NCCL_DEBUG_SUBSYS=INIT,destroy' | expect 'failed task-failed n1'
    run -1 nccld diagnose - < <(aborts_first 2.30.3)
    expect_in "$output" 'does not show which ranks aborted' 'ENV,DESTROY'
}

@test "a cancellation is the cause only of a step that had not gone wrong" {
    story 3 '10 0-2 call' '10.5 0-2 signal 15' | expect 'failed ended-by-slurm'
    story 3 '5 0 loses 10.0.0.9' '10 1-2 call' '10.5 0-2 signal 15' | expect 'failed peer-lost'
}

@test "Ray's count of repeats is no part of a line" {
    network() { say "$1" INFO "Using network IB$2" && joined "$1" "${1#n}"; }
    { network n0 && network n1 && network n2 ' [repeated 7x across cluster]'; } | expect clean
    { network n0 && network n1 && network n2 $'\e[32m [repeated 7x across cluster] (Ray deduplicates logs by default.)\e[0m'; } |
        expect clean
}

@test "a last line that was cut gives no value" {
    bare 3 '0 0-2 info cudaDriverVersion 12080' | head -c -3 | expect clean
    bare 3 '0 0-2 info cudaDriverVersion 12080' | sed '$s/80$//' | expect 'degraded cuda-driver-problem n3'
    story 3 '10 0-1 exit 143' '9 2 exit 143' | sed '$d' | head -c -2 | expect 'failed hang-after-init'
    story 1 '1 0 exit 143' | sed '$d' | head -c -2 | expect 'unknown'
}

@test "each of NCCL's phrases is found with no prefix, wherever it stands in the line" {
    for pad in '' a ab abc; do
        echo "${pad}Message truncated : received 8 bytes instead of 4" | expect 'failed bootstrap-truncated'
        echo "${pad}Got async event : local catastrophic error" | expect 'failed ib-async-event'
    done
}

@test "host memory that NCCL could not get is not the GPU's" {
    echo "n1:1:1 [0] include/alloc.h:56 NCCL WARN Cuda failure 2 'out of memory'" | expect 'failed host-oom n1'
    story 3 "1 1 $OOM" '1 1 warn Failed to CUDA host alloc 4096 bytes' | expect 'failed host-oom n2'
}

@test "RCCL's versions are compared, and its fatal errors are read" {
    version() { say "$1" INFO "RCCL version $2" && joined "$1" "${1#n}"; }
    { version n0 ': 2.20.5-HEAD:1' && version n1 2.20.5+hip6.2 && version n2 ': 2.22.3-HEAD:2'; } |
        expect 'degraded mixed-nccl-versions n2'
    echo "n1:7:7 [2] [FATAL ERROR]: HIP failure: 'out of memory'" | expect 'failed cuda-oom n1'
}

@test "an odd host explains only the failures that it can cause, and only at that host" {
    refused() { story 4 ago=60 joined=0 '0 0,2-3 info Using network IB' '0 1 info Using network Socket' "$@"; }
    refused '1 0 warn Connect to n2<1> failed' | expect 'failed net-transport-mismatch n2'
    refused '1 0 warn Connect to n3<1> failed' | expect 'failed tcp-connect-failed n2 n3'
    adapters() {
        story 3 ago=60 '0 0,2 info NET/IB : Using [0]a:1/IB [1]b:1/IB ; OOB x' '0 1 info NET/IB : Using [0]a:1/IB ; OOB x' "$@"
    }
    adapters '1 0 warn Detected mixed local Net device counts' >log
    expect_equal "$(nccld diagnose --json log | jq -c '[.findings[] | [.severity, .hosts]]')" '[["error",["n2"]]]'
    adapters '1 0 loses n2' | expect 'failed peer-lost n2'
}

@test "an unknown warning is the cause of a failure that says nothing, and not of a kill" {
    story 3 '1 1 warn Widget broke' '2 0-2 exit 1' | expect 'failed unrecognized-warning n2'
    story 3 '1 1 warn Widget broke' '2 1 signal 9' '9 0,2 signal 15' | expect 'failed task-failed n2'
}

@test "a rank that closes its communicator early is named, unless others have closed theirs too" {
    leaves() { story 3 each=2 "9 $1 destroy" "9 $1 exit 0" '9.1 4 loses n2' '9.2 4 exit 1' '20 0-5 signal 15' | answer -; }
    expect_equal "$(leaves 3)" 'failed peer-lost n2 rank 3'
    expect_equal "$(leaves 0,3)" 'failed peer-lost n2'
}

@test "the first of many deaths must lead by more than they are spread" {
    rest_until() { story 8 '10 1 signal 11' '14 0,2 signal 11' "$1 3-7 signal 11"; }
    rest_until 15.9 | expect 'failed task-failed n2'
    rest_until 16.1 | expect 'failed task-failed'
}

@test "a worker that crashes after NCCL has lost another host is a victim" {
    crashes() { story 3 each=2 workers=2 "$@" '20 2 record gone signal=11' '21 0-5 exit 1' | answer -; }
    expect_equal "$(crashes)" 'failed task-failed n2 rank 2'
    [[ $(crashes '10 0 loses n3') == 'failed '*' n3' && $(crashes '10 0 loses n3') != *n2* ]]
}

@test "a worker that its launcher kills after a timeout, or after another that it had to kill, is no cause" {
    killed() { printf '%s\n' "$@" '  host      : n2' '  rank      : 3 (local_rank: 1)' '  exitcode  : -9 (pid: 13)' | answer -; }
    expect_equal "$(killed)" 'failed task-failed n2 rank 3'
    [[ $(killed '[rank0]: Watchdog caught collective operation timeout: WorkNCCL(SeqNum=4)') != *n2* ]]
    [[ $(killed 'Unable to shutdown process 12 via 15, forcefully exiting via 9') != *n2* ]]
}

@test "a rank that is behind is not named while it waits for a rank whose lines we lack" {
    pair() { echo "$1 info comm 0x77 rank 0 nranks 2 cudaDev 0 busId 1b000 commId 0xdef - Init COMPLETE"; }
    paired_call() { echo "$1 info AllReduce: opCount 0 sendbuff 0x1 recvbuff 0x2 count 8 datatype 7 op 0 root 0 comm 0x77 [nranks=2] stream 0x1"; }
    story 4 "${BEHIND[@]}" "$(pair '0 1')" '600 0-3 signal 9' | expect 'failed hang-after-init n2'
    story 4 "${BEHIND[@]}" "$(pair '0 1')" "$(paired_call '0 1')" '600 0-3 signal 9' | expect 'failed hang-after-init'
}

@test "a rank that said nothing is not named if Ray may have dropped its lines" {
    waits() {
        joined n1 0 && joined n2 1 && joined n3 2 && say n1 INFO "Connected all trees$1"
        printf '[rank%s]: Watchdog caught collective operation timeout: WorkNCCL(SeqNum=4)\n' 0 2
    }
    waits '' | expect 'failed hang-after-init n2'
    waits ' [repeated 2x across cluster]' | expect 'failed hang-after-init'
}

@test "tasks that all crashed together are not counted again as others" {
    run -1 nccld diagnose - < <(story 3 '10 0-2 signal 11')
    expect_in "$output" '3 processes died of signal 11'
    [[ $output != *'other task'* ]]
}
