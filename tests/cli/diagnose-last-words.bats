#!/usr/bin/env bats
# The last words of programs whose wording nccld does not know. All of them are invented here.

load diagnose

EXITS='srun: error: n1: tasks 0-3: Exited with exit code 2'

steps() {
    seq -f "${2:-}sweep %g done" "$1"
}

healthy_start() {
    joined n1:100 0 && joined n2:101 1 && joined n3:102 2
}

summary() {
    nccld diagnose --json "$@" | jq -r '.findings[0].summary'
}

first_quote() {
    nccld diagnose --json "$@" | jq -r '.findings[0].evidence[0].text'
}

@test "the first task to die is quoted, even if its words do not look fatal" {
    write_logs 4 '5 2 exit 2' '9 0-1 signal 15' '9 3 signal 15'
    { steps 9 '0: ' && echo '2: lattice: plaquette went negative' && echo '0: error: n3 is late'; } >7.out
    run -1 nccld diagnose logs 7.out
    expect_in "${lines[1]}" 'on n3 exited with code 2' 'it said: lattice: plaquette went negative'
    expect_in "${lines[2]}" '7.out:10  2: lattice'
    [[ $output != *stderr* && $output != *'is late'* ]]
}

@test "with no labels, the line before the launcher's complaint is quoted" {
    { steps 50 && echo 'plaquette went negative' && echo "$EXITS" && echo 'Good bye'; } >out
    expect_in "$(summary out)" 'the last line was: plaquette went negative'
}

@test "a job that only printed its routine is not said to have given a reason" {
    { steps 50 && echo "$EXITS"; } >out
    run -1 nccld diagnose out
    expect_in "$output" 'it printed no reason'
    [[ $output != *sweep* && $output != *stderr* ]]
}

@test "stacks, progress bars, warnings and teardown are skipped" {
    {
        echo 'mesh: error: cell 12 is inverted'
        seq -f '#%g 0x00007f00 in solve () at mesh.c:9' 300
        seq -f '[n1:77] [%g] /lib/libmesh.so(+0x4d2)[0x7f0012]' 300
        printf '\r %d%%|##   | 3/9 [00:01<00:02]' {1..99}
        printf '\n%s' 'Warning: failed to free 3 cells' 'Aborted (core dumped)' "$EXITS" ''
    } >out
    expect_equal "$(first_quote out)" 'mesh: error: cell 12 is inverted'
}

@test "an error that the job printed all along loses to a new line" {
    for i in {1..20}; do
        printf '%s\n' "sweep $i done" "ERROR: upload $i was refused"
    done >out
    printf '%s\n' 'plaquette went negative' "$EXITS" >>out
    expect_equal "$(first_quote out)" 'plaquette went negative'
}

@test "an error at the start loses to one at the end" {
    { echo 'error: no colour profile' && steps 20 && echo 'error: cell 12 is inverted' && echo "$EXITS"; } >out
    expect_equal "$(first_quote out)" 'error: cell 12 is inverted'
}

@test "a heading is quoted with the line that it announces" {
    printf '%s\n' 'Fatal error:' '' 'Atom 9 left the box' 'See the manual' "$EXITS" >out
    expect_in "$(summary out)" 'Fatal error: Atom 9 left the box'
}

@test "what one host said points to it, but not what all said, rank 0 said, or a victim said" {
    write_logs 4 '9 0-3 exit 2'
    echo '2: error: cell 12 is inverted' >7.out
    expect_equal "$(answer logs 7.out)" 'failed task-failed n3 rank 2'
    seq -f '%g: error: cell 12 is inverted' 0 3 >7.out
    expect_equal "$(answer logs 7.out)" 'failed task-failed'
    echo '0: error: cell 12 is inverted' >7.out
    expect_equal "$(answer logs 7.out)" 'failed task-failed'
    echo '2: error: the peer hung up' >7.out
    expect_equal "$(answer logs 7.out)" 'failed task-failed'
}

@test "the first to exit is not named if all said the same but for numbers and hosts" {
    write_logs 4 '5 2 exit 2' '9 0-1 signal 15' '9 3 signal 15'
    printf '%s: error: n%s has no cell %s\n' 0 1 17 1 2 4 2 3 256 3 4 0x1f >7.out
    expect_equal "$(answer logs 7.out)" 'failed task-failed'
    expect_in "$(summary logs 7.out)" '4 tasks failed alike' 'has no cell'
}

@test "an error explains the connections that are lost after it" {
    printf '%s\n' 'mesh: error: cell 12 is inverted' "$EXITS" \
        'RuntimeError: [gloo/transport/tcp/pair.cc:534] Connection closed by peer [10.0.0.2]:4711' >out
    expect_equal "$(first_quote out)" 'mesh: error: cell 12 is inverted'
}

@test "an unexplained error withholds clean, and a fatal line fails the job" {
    { healthy_start && steps 5; } | expect clean
    { healthy_start && steps 5 && echo 'mesh: error: cell 12 is inverted'; } | expect 'unknown task-failed'
    { healthy_start && steps 5 && echo 'FATAL: cell 12 is inverted'; } | expect 'failed task-failed'
}

@test "but not if the job went on" {
    { healthy_start && echo 'FATAL: no cache' && steps 5; } | expect 'failed task-failed'
    { healthy_start && echo 'FATAL: no cache' && steps 6; } | expect 'unknown task-failed'
    { healthy_start && echo 'FATAL: no cache' && steps 30; } | expect 'unknown task-failed'
    { healthy_start && echo 'FATAL: no cache' && steps 31; } | expect clean
    { healthy_start && echo '1: error: no cache' && steps 31 '0: '; } | expect clean
}

@test "results and settings that hold the word error are no errors" {
    local line
    for line in 'L2 error: 0.0031' 'Error is 0.001' 'errors: 0' '0 failed, 12 passed' 'error_rate=0.1 fatal_signals=off' \
        'saved /out/error.png' 'UserWarning: cannot use the fast path' 'nan iterations: 0'; do
        { healthy_start && echo "$line"; } | expect clean
    done
}

@test "noise at the exit of a job that succeeded raises no alarm" {
    write_logs 2 '9 0-1 exit 0'
    printf '%s\n' 'FATAL: the logger is closed' 'error: cannot remove /tmp/x' >7.out
    expect_equal "$(answer logs 7.out)" clean
}

@test "connections that are lost as a job succeeds raise no alarm, whatever follows them" {
    local prefix
    write_logs 2 '9 0-1 exit 0'
    for prefix in '' '[rank1]:'; do
        printf '%s\n' \
            "$prefix"'[W301 04:00:09.1 TCPStore.cpp:115] [c10d] recvVector failed on SocketImpl(fd=4): got 0 bytes' \
            'Exception raised from recvBytes at Utils.hpp:790 (most recent call first):' \
            'frame #0: c10d::TCPStore::compareSet() + 0x9d (0x7f0012 in /lib/libc10.so)' \
            "The node 'n2_481_0' has failed to shutdown the rendezvous '7' due to an error of type RendezvousConnectionError." \
            'Good bye' >7.out
        expect_equal "$(answer logs 7.out)" clean
        # The same lines count where the job failed.
        echo "$EXITS" >>7.out
        expect_equal "$(answer 7.out)" 'failed peer-lost'
    done
}

@test "nor are they why a later command of the script failed" {
    write_logs 2 '9 0-1 exit 0'
    touch slurm.conf
    stand_in squeue "echo '7|7|$UID|FAILED|1740798000|1740798000|1740798010|0'"
    printf '%s\n' '[W301 04:00:09.1 TCPStore.cpp:115] [c10d] recvVector failed on SocketImpl(fd=4): got 0 bytes' \
        "cp: cannot stat 'model.pt': No such file or directory" >logs/slurm-7.out
    expect_equal "$(answer 7)" 'failed task-failed'
    expect_in "$(nccld diagnose 7 | grep ^cause)" "cannot stat 'model.pt'"
    # A step with no log may fail of them, though.
    echo "$EXITS" >>logs/slurm-7.out
    expect_equal "$(answer 7)" 'failed peer-lost'
}

@test "a rank that died of a lost connection withholds clean, though its script went on" {
    write_logs 2 '9 0-1 exit 0'
    printf '[rank1]: %s\n' 'Traceback (most recent call last):' 'RuntimeError: Connection reset by peer' >7.out
    run -3 nccld diagnose logs 7.out
    expect_in "$output" 'ranks lost a connection'
}

@test "an exception for a lost connection withholds clean, even with no rank" {
    write_logs 2 '9 0-1 exit 0'
    printf '%s\n' 'Traceback (most recent call last):' 'RuntimeError: Connection reset by peer' >7.out
    expect_equal "$(answer logs 7.out)" 'unknown peer-lost'
    # torchrun logs this one, and then exits with 0.
    printf 'E0301 04:00:09.100000 481 torch/distributed/elastic/agent/server/api.py:954] %s\n' \
        'Error waiting on exit barrier. Elapsed: 0.1 seconds' 'Traceback (most recent call last):' \
        'torch.distributed.DistNetworkError: Failed to recv, got 0 bytes.' >7.out
    expect_equal "$(answer logs 7.out)" clean
}

@test "a lost connection that C++ did not catch withholds clean" {
    write_logs 2 '9 0-1 exit 0'
    echo '  what():  [gloo/transport/tcp/pair.cc:534] Connection closed by peer [10.0.0.2]:4711' >7.out
    expect_equal "$(answer logs 7.out)" 'unknown peer-lost'
}

@test "a summary names the error, in report too" {
    printf '[rank1]: %s\n' 'Traceback (most recent call last):' 'KeyError: label' >out
    expect_equal "$(summary out)" 'rank 1 raised an exception: KeyError: label'
    write_logs 2 '9 0-1 exit 2'
    printf '%s\n' 'mesh: error: cell 12 is inverted' >logs/slurm-7.out
    run nccld report --since 2025-01-01 --dir logs
    expect_in "$output" 'cell 12 is inverted'
}

@test "a long line is cut between characters, and its control characters stay text" {
    printf 'error: \033]0;x\a %s\n%s\n' "$(printf 'é%.0s' {1..300})" "$EXITS" >out
    run -1 nccld diagnose out
    [[ ${lines[1]} == *'\x1b]0;x'*é... ]]
}

@test "colour codes and CRLF change no answer" {
    printf '\033[1;31merror\033[0m: cell 12 is inverted\033[K\r\n%s\r\n' "$EXITS" >out
    expect_equal "$(first_quote out)" 'error: cell 12 is inverted'
    printf '\033[32m[ 812.5] \033[0m\033[33mNVRM\033[0m: Xid (PCI:0000:9b:00): \033[1m79\033[0m, GPU has fallen off the bus.\n' |
        expect 'failed gpu-xid'
}

@test "a folder of many outputs gets a line for each job, then totals" {
    mkdir runs
    for i in {1..10}; do steps 3 >"runs/good-$i.out"; done
    steps 3 >runs/bad.out
    printf '%s\n' 'error: cell 12 is inverted' "$EXITS" >runs/bad.err
    run -1 nccld diagnose runs
    ((${#lines[@]} == 12))
    expect_in "${lines[0]}" 'failed   runs/bad' 'cell 12 is inverted'
    expect_in "${lines[11]}" '11 jobs: 1 failed' '10 unknown'
}

@test "an error's words suggest its kind, but no class and no host" {
    local case
    for case in 'launch-failed|FATAL: "mesh": executable file not found' 'cuda-fault|mesh: CUDA_ERROR_LAUNCH in halo: error: 719' \
        'ofi-error|halo: OFI poll failed' 'host-oom|mesh: cannot allocate 9 cells' 'task-failed|error: cell 12 is inverted'; do
        printf '%s\n' "${case#*|}" "$EXITS" >out
        expect_equal "$(answer out)" "failed ${case%%|*}"
        expect_equal "$(nccld diagnose --json out | jq -r '.findings[0].class')" unknown
    done
}

@test "a child's failure is not clean, though only its parent tells of it" {
    { healthy_start && printf '%s\n' 'Traceback (most recent call last):' \
        "subprocess.CalledProcessError: Command 'mesh' returned non-zero exit status 3."; } | expect 'unknown app-exception'
}

@test "an error that came before a known one is quoted beside it" {
    printf '%s\n' 'engine: KeyError: no such layer' 'Traceback (most recent call last):' 'RuntimeError: see above' >out
    run -1 nccld diagnose out
    expect_in "$output" 'raised an exception: RuntimeError: see above' 'the job also said: engine: KeyError'
}

@test "a good job is not failed by another's output in its folder" {
    mkdir runs
    steps 3 >runs/slurm-100.out
    echo "$EXITS" >runs/mesh.out
    expect_equal "$(nccld diagnose --json runs | jq -c '[.jobs[] | [.id, .verdict]]')" \
        '[["100","unknown"],["runs/mesh.out","failed"]]'
}

@test "the summary of a known fault has its line too" {
    printf '%s\n' 'bash: mesh: command not found' "$EXITS" >out
    expect_in "$(summary out)" 'bash: mesh: command not found'
}
