#!/usr/bin/env bats
# Root reads a folder that every user can write. No user's files may lead it to another's, speak for
# another, or stop it. scontrol and squeue are stand-ins.
# shellcheck disable=SC2154 # bats' run sets stderr

load logs

needs_root() {
    ((UID == 0)) || skip 'it needs root, to give files away'
}

# failed_log OWNER HOST JOB [FIELD]...: its host's memory failed, at 4 o'clock or at $HOUR.
failed_log() {
    {
        header "$2" "$3" 0 "${@:4}"
        record kernel 1 event=memory-fatal
        record exit 2 task=0 code=1
        record end 3
    } | sed "s/T04:/T${HOUR:-04}:/g" >"logs/$2.$3.0.out"
    chown "$1" "logs/$2.$3.0.out"
}

private_file() {
    printf '%s\n' 'Traceback (most recent call last):' 'ValueError: secret' >"$2"
    chown "$1" "$2"
    chmod 600 "$2"
}

report() {
    timeout 120 nccld report --since 2026-01-01 "$@"
}

@test "a link in the folder is followed only if it is root's, ours, or its target's owner's" {
    needs_root
    private_file 4322 private
    ln -s ../private logs/a.7.0.out
    chown -h 4321 logs/a.7.0.out
    refuses 'no logs of job 7' show 7
    for owner in 0 4322; do
        chown -h "$owner" logs/a.7.0.out
        expect_in "$(nccld show --raw 7 2>&1)" secret
    done
}

@test "a log that is swapped after the listing is not read, and not waited for" {
    needs_root
    private_file 4322 private
    for swap in 'mkfifo new' 'ln -s ../private new' 'ln -s /dev/zero new' 'cp -p private new'; do
        rm -f logs/*
        failed_log 4321 a 7
        failed_log 4321 a 8
        stand_in squeue "$swap && mv new logs/a.8.0.out"
        touch slurm.conf
        run -0 --separate-stderr report --json
        expect_in "$stderr" 'a.8.0.out: it was replaced after it was listed'
        expect_equal "$(jq -c '[.steps, .unread_jobs]' <<<"$output")" '[1,1]'
    done
}

@test "a log's owner cannot make us wait for a lease" {
    failed_log "$UID" a 7
    # 1024 is F_SETLEASE, and 1 is F_WRLCK.
    perl -e '$SIG{IO} = "IGNORE"; open(F, "logs/a.7.0.out"); fcntl(F, 1024, 1) or die; mkdir "leased"; sleep 600' 3>&- &
    # shellcheck disable=SC2034 # the teardown in logs.bash ends this process
    BACKGROUND=$!
    eventually test -d leased
    expect_equal "$(report --json | jq -c '[.steps, .unread_jobs]')" '[0,1]'
}

@test "a record cannot lead to another user's job and its output" {
    needs_root
    private_file 4322 42.out
    stand_in squeue "[[ \$6 == 42 ]] && echo '42|42|4322|FAILED|1772337600|1772337600|1772337603|0'"
    stand_in scontrol "[[ \$3 == 42 ]] && printf '%s\n' 'JobId=42' ' JobState=FAILED' ' StdOut=$PWD/42.out'"
    # Root owns the copies that it has gathered.
    for owner in 4321 0; do
        failed_log "$owner" a 7 het_job=42 array_job=7 uid=4322
        run -1 nccld diagnose --html 7
        [[ $output != *secret* && $output != *42.out* ]]
    done
    failed_log 4321 a 42 uid=4322
    run -1 nccld diagnose 42
    [[ $output != *42.out* && $output != *'Slurm says'* ]]
    chown 4322 logs/a.42.0.out
    run -1 nccld diagnose 42
    expect_in "$output" '42.out; Slurm says FAILED'
}

@test "one user's logs count as one user's, whatever jobs they claim to belong to" {
    needs_root
    for job in 1 2 3 4; do
        finished_log a "$job" 1
        chown "$((4330 + job))" "logs/a.$job.1.out"
    done
    failed_log 4321 gpu-5 901 het_job=1
    HOUR=05 failed_log 4321 gpu-5 902 het_job=2
    failed_log 4321 gpu-6 3
    HOUR=05 failed_log 4321 gpu-6 4
    expect_equal "$(report --json | jq -c '[.hosts[] | select(.suspect).users]')" '[1,1]'
}

@test "a heterogeneous job's components are joined only if they have one owner" {
    needs_root
    finished_log a 1 0 het_job=1
    finished_log b 2 0 het_job=1
    expect_equal "$(nccld diagnose --json logs | jq '.steps | length')" 1
    chown 4321 logs/b.*
    expect_equal "$(nccld diagnose --json logs | jq '.steps | length')" 2
}

@test "an unreadable file with another user's job id hides no suspect" {
    needs_root
    failed_log 4322 gpu-5 1
    HOUR=05 failed_log 4323 gpu-5 2
    printf 'PK\3\4' >logs/a.1.9.out
    chown 4321 logs/a.1.9.out
    expect_equal "$(report --exclude)" gpu-5
}

@test "one user's logs add at most 20,000 hosts to a report, and other users' still count" {
    for step in 0 1 2; do
        finished_log a 1 "$step" "nodes=a,h$step-[1-19999]"
    done
    finished_log a 2 0
    finished_log b 3 0 user=bob
    run -0 --separate-stderr report --json
    expect_in "$stderr" "alice's logs name more than 20000 hosts"
    expect_equal "$(jq -c '[(.hosts | length), .unread_jobs, any(.hosts[]; .host == "b")]' <<<"$output")" '[20001,1,true]'
}

@test "a report unpacks a log to at most 1,000 times its size, and diagnose to any" {
    finished_log a 7 0
    { cat logs/a.7.0.out && yes 'a:800:1 [0] NCCL INFO again' | head -n 1000000; } | zstd >logs/a.8.0.out.zst
    zstd --quiet --rm logs/a.7.0.out
    run -0 --separate-stderr report --json
    expect_in "$stderr" 'a.8.0.out.zst: it unpacks to more than 1,000 times its size'
    expect_equal "$(jq -c '[.steps, .unread_jobs]' <<<"$output")" '[1,1]'
    nccld diagnose 8
}

# In these two, a cost that grew with the square of the size would meet the time-out.
@test "a log that begins anew 30,000 times is read" {
    seq -w 30000 | sed -E 's/(..)(...)/#nccld step host=a job=7 step=0 start=2026-03-01T04:00:\1.\2Z\n#nccld end/' >logs/a.7.0.out
    expect_equal "$(report --json | jq .steps)" 30000
}

@test "a script's 20,000 processes beside a step of 60,000 nodes are read" {
    finished_log b 7 0 'nodes=b,h[1-59999]'
    { header a 7 batch && seq -f '#nccld proc time=2026-03-01T04:00:01.000Z task=0 pid=%g' 20000; } >logs/a.7.batch.out
    expect_equal "$(timeout 120 nccld diagnose --json 7 | jq '.steps | length')" 2
}
