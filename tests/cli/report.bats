#!/usr/bin/env bats
# nccld report, on made-up weeks. week.awk says what can be planted in one.
# shellcheck disable=SC2154 # bats' run sets stderr

load diagnose
load week

suspects() {
    nccld report --exclude
}

# count_weeks_with_suspects WEEKS [NAME=NUMBER]...
count_weeks_with_suspects() {
    local seed
    for seed in $(seq "$1"); do
        write_week "seed=$seed" "${@:2}"
        suspects
    done | wc -l
}

host_json() {
    nccld report --json | jq -c ".hosts[] | select(.host == \"$1\") | $2"
}

@test "a port that fails now and then makes a suspect, with its reason, jobs and users" {
    write_week port=5
    expect_equal "$(suspects)" gpu-5
    jobs=$(grep -l '^#nccld port' logs/* | cut -d . -f 2 | sort -n)
    users=$(grep -l '^#nccld port' logs/* | xargs grep -ho 'user=[^ ]*' | sort -u | wc -l)
    expect_equal "$(host_json gpu-5 '[.jobs, .failed, .blamed, .users, .kinds, .suspect, .job_ids]')" \
        "[$(find logs -name 'gpu-5.*' | wc -l),$(grep -l code=1 logs/gpu-5.* | wc -l),$(wc -l <<<"$jobs"),$users,[\"nic-fault\"],true,[$(paste -sd , <<<"$jobs")]]"
    expect_in "$(nccld report)" "blamed for hardware in $(wc -l <<<"$jobs") jobs of $users users: nic-fault" "$(tail -n 1 <<<"$jobs")"
}

@test "a host that fails jobs silently is a suspect, and the hosts beside it are not" {
    for seed in 1 2 3; do
        write_week "seed=$seed" jobs=2000 silent=10
        expect_equal "$(suspects)" gpu-10
    done
    expect_in "$(host_json gpu-10 .reason)" 'failed with no known cause' 'by chance'
}

@test "two bad hosts are both found" {
    write_week jobs=2000 silent=10 port=25
    expect_equal "$(suspects)" 'gpu-[10,25]'
}

@test "of two hosts that always ran together, neither is a suspect, and both are worth a look" {
    write_week jobs=2000 silent=10
    for log in logs/gpu-10.*; do
        sed 's/gpu-10/twin/g' "$log" >"${log/gpu-10/twin}"
    done
    expect_equal "$(suspects)" ''
    expect_in "$(nccld report)" 'Worth a look' 'mostly ran them with twin' 'mostly ran them with gpu-10'
}

@test "of 100 weeks with no bad host, at most one raises a suspect" {
    (($(count_weeks_with_suspects 100) <= 1))
}

@test "a user whose jobs always crash on the same two hosts makes no suspect" {
    expect_equal "$(count_weeks_with_suspects 10 crashes=20)" 0
    (($(host_json gpu-20 '2 * .failed - .jobs') > 0))
}

@test "nor does one whose other jobs go well elsewhere" {
    write_week crashes=20
    sed -i 's/ user=user[1-4] / user=user0 /' logs/*
    expect_equal "$(host_json gpu-20 '[.suspect, .reason]')" '[false,null]'
}

@test "the requeues of one job count as one job" {
    write_week jobs=20 requeues=7
    expect_equal "$(host_json gpu-7 '[.blamed, .suspect]')" '[1,false]'
    expect_equal "$(nccld report --json | jq '[.failures[] | select(.job == 21)] | length')" 6
    expect_in "$(nccld report)" 'No host is a suspect' 'Worth a look'
}

@test "JSON counts the steps, and each failure is diagnose's first finding with its user" {
    write_week jobs=40 port=2
    nccld report --json >answer.json
    expect_equal "$(jq -c '[.format, .steps, (.failures | length)]' answer.json)" \
        "[1,40,$(grep -l code=1 logs/* | cut -d . -f 2 | sort -u | wc -l)]"
    job=$(jq '.failures[0].job' answer.json)
    expect_equal "$(jq -c '.failures[0] | del(.user, .restart)' answer.json)" "$(nccld diagnose --json "$job" | jq -c '.findings[0]')"
    expect_equal "user=$(jq -r '.failures[0].user' answer.json)" "$(grep -ho 'user=[^ ]*' logs/*."$job".0.out | uniq)"
}

@test "the job's output and Slurm's word explain failures, which then follow no host" {
    write_week jobs=2000 silent=10
    stand_in squeue "for id in \$(tr , ' ' <<<\"\$6\"); do echo \"\$id|\$id|-1|TIMEOUT|0|0|N/A|0\"; done"
    nccld report --json | jq -e '(.failures | all(.class == "slurm")) and (.hosts | any(.suspect) | not)'
    write_week jobs=20 requeues=7
    stand_in squeue 'exit 1'
    job=$(nccld report --json | jq '[.failures[] | select(.class != "hardware")][0].job')
    printf '[rank0]: %s\n' 'Traceback (most recent call last):' 'ValueError: x' >"logs/slurm-$job.out"
    expect_equal "$(nccld report --json | jq -r ".failures[] | select(.job == $job).kind")" app-exception
}

@test "a node that failed outside the logged steps is blamed, though it has no log" {
    touch slurm.conf
    for job in 7 8; do
        finished_log a "$job" 0
        echo 'srun: error: Node failure on b' >"logs/slurm-$job.out"
    done
    stand_in squeue "printf '%s|%s|$UID|NODE_FAIL|1772337600|1772337600|%s|0\\n' 7 7 1772337700 8 8 1772347700"
    nccld report --since 2026-01-01 --json >answer.json
    expect_equal "$(jq -c '[.failures[] | [.job, .step, .kind]]' answer.json)" '[[8,null,"node-failure"],[7,null,"node-failure"]]'
    expect_equal "$(nccld report --since 2026-01-01 --exclude 2>/dev/null)" b
}

@test "--since opens no file of an earlier step, but every file of a step in the period" {
    write_week jobs=20
    touch -d '3 days ago' logs/*
    touch logs/gpu-*.19.0.out "$(find logs -name '*.20.0.out' | head -n 1)"
    strace -o calls -e trace=openat nccld report --since 2d --json >answer.json
    expect_equal "$(jq .steps answer.json)" 2
    diff <(grep -o 'gpu-[^"]*' calls | sort -u) <(cd logs && printf '%s\n' *.19.0.out *.20.0.out | sort)
}

@test "a fresh copy of an old log is not in the period" {
    write_week jobs=70
    expect_equal "$(nccld report --json | jq .steps) $(nccld report --since 20h --json | jq .steps)" '70 9'
}

@test "--user takes only that user's jobs" {
    write_week jobs=100
    expect_equal "$(nccld report --user ' user1 ' --json | jq -c '[.steps, (.failures | all(.user == "user1"))]')" \
        "[$(grep -l ' user=user1 ' logs/* | cut -d . -f 2 | sort -u | wc -l),true]"
}

@test "a job's user is its logs' owner, whatever they claim" {
    ((UID == 0)) || skip 'it needs root, to give files away'
    write_week port=5
    chown nobody logs/*
    expect_equal "$(host_json gpu-5 .users)" 1
}

@test "logs that are closed to us are counted, and accuse nobody" {
    write_week jobs=20
    chmod 000 "$(find logs -name '*.20.0.out' | head -n 1)"
    wrapper=()
    ((UID)) || wrapper=(setpriv --bounding-set '-dac_override,-dac_read_search')
    run -0 "${wrapper[@]}" nccld report
    expect_in "$output" '19 steps' 'the logs of 1 more job could not be read'
}

@test "with no Slurm commands on PATH, every form says what it could not ask" {
    write_week jobs=20
    rm bin/s*
    touch slurm.conf
    report() { PATH=$PWD/bin nccld report "$@"; }
    expect_in "$(report | head -n 1)" 'could not ask Slurm' 'squeue: command not found' 'sacct: command not found'
    expect_in "$(report --html)" 'sacct: command not found'
    expect_equal "$(report --json | jq '.unasked | length')" 2
    expect_in "$(report --prometheus)" $'\nnccld_unasked_services 2\n'
    run -0 --separate-stderr report --exclude
    expect_in "$stderr" 'could not ask Slurm which nodes failed'
}

@test "--exclude leaves out a name that Slurm does not know, or that no node can have" {
    write_week port=5
    stand_in sinfo "echo 'gpu-[1-4,6-48]'"
    run -0 --separate-stderr suspects
    expect_equal "$output" ''
    expect_in "$stderr" 'gpu-5, since Slurm has no such node'
    stand_in sinfo 'exit 1'
    # shellcheck disable=SC2016 # it must stay text
    sed -i 's/ node=gpu-5 / node=$(id),gpu-1 /' logs/gpu-5.*
    expect_equal "$(suspects)" ''
}

@test "with no logs every form is still whole" {
    run -0 --separate-stderr nccld report --json
    expect_in "$stderr" 'no logs in'
    expect_equal "$(jq -c '[.steps, .failures, .hosts]' <<<"$output")" '[0,[],[]]'
    expect_equal "$(suspects 2>/dev/null)" ''
    expect_in "$(nccld report --html 2>/dev/null)" 'No host is a suspect' '</html>'
}

@test "bad options are refused" {
    refuses 'only one of' report --json --exclude
    refuses "unexpected argument '4242'" report 4242
    refuses 'not a time such as' report --since 'last month'
    refuses 'in the future' report --since 2999-01-01
    refuses 'is empty' report --user ''
}

@test "the metrics hold the report's counts" {
    write_week port=5
    nccld report --json >answer.json
    expect_in "$(nccld report --prometheus)" $'\nnccld_steps 600\n' 'nccld_host_suspect{host="gpu-5"} 1' 'nccld_host_suspect{host="gpu-6"} 0' \
        "nccld_failed_steps{class=\"hardware\",kind=\"nic-fault\"} $(jq '.hosts[0].blamed' answer.json)" \
        "nccld_host_jobs{host=\"gpu-5\"} $(jq '.hosts[0].jobs' answer.json)"
}

@test "promtool accepts the metrics, and the example alerts fire when they should" {
    command -v promtool >/dev/null || skip "promtool is not installed: run scripts/install-deps.sh prometheus"
    write_week port=5
    nccld report --prometheus | promtool check metrics
    promtool test rules "$BATS_TEST_DIRNAME/alerts.yml"
}

@test "the timer's service replaces its files whole, and keeps them if the report fails" {
    write_week port=5
    run_service() {
        sed -n 's/^ExecStart[A-Za-z]*=//p' "$BATS_TEST_DIRNAME/../../packaging/systemd/nccld-report.service" |
            sed 's/\$\$/$/g' | STATE_DIRECTORY=$PWD METRICS=$PWD/nccld.prom OPTIONS=$1 sh -e
    }
    ln -s elsewhere nccld.prom.new
    run_service '--since 7d'
    [[ ! -e elsewhere ]]
    run ! run_service '--since never'
    expect_equal "$(grep '^nccld_steps' nccld.prom) $(stat -c %a nccld.prom) $(echo ./*.prom)" 'nccld_steps 600 644 ./nccld.prom'
    expect_equal "$(<suspects) $(stat -c %a suspects)" 'gpu-5 644'
}

@test "a long run shows its progress on a terminal, and nowhere else" {
    write_week jobs=40
    stand_in squeue 'sleep 0.6'
    touch slurm.conf
    expect_in "$(script --quiet --command 'nccld report' /dev/null)" "of $(find logs -type f | wc -l) logs"
    run -0 --separate-stderr nccld report
    expect_equal "$stderr" ''
}

# died_under JOB START END: prints squeue's row of a job that ran on n1 until Slurm lost the node. Times are in minutes.
died_under() {
    local zero=$((EPOCHSECONDS / 86400 * 86400 - 86400))
    header n1 "$1" 0 "start=$(date -u -d "@$((zero + 60 * $2))" +%FT%T.000Z)" >"logs/n1.$1.0.out"
    echo "$1|$1|$UID|NODE_FAIL|$((zero + 60 * $2))|$((zero + 60 * $2))|$((zero + 60 * $3))|0"
}

@test "a node that dies once is no suspect, however many jobs it ran, and one that dies again is" {
    touch slurm.conf
    stand_in squeue 'cat queue'
    { died_under 7 0 600 && died_under 8 300 600; } >queue
    expect_equal "$(host_json n1 '[.blamed, .suspect, .reason]')" \
        '[2,false,"blamed for hardware in 2 jobs of 1 user, all at one time"]'

    died_under 9 601 605 >>queue
    expect_equal "$(host_json n1 '[.blamed, .suspect]')" '[3,true]'
}
