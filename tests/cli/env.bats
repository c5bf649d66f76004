#!/usr/bin/env bats
# nccld env.

load logs

# fleet HOSTS TASKS_EACH FUNCTION: FUNCTION HOST TASK prints that task's variables.
fleet() {
    local host task
    for ((host = 1; host <= $1; host++)); do
        {
            header "gpu-$host" 42 0
            for ((task = (host - 1) * $2; task < host * $2; task++)); do
                record env 1 "task=$task" "pid=$((task + 100))" "$("$3" "$host" "$task")"
            done
        } >"logs/gpu-$host.42.0.out"
    done
}

@test "folds hosts, puts the odd variables first, and sets aside those of each rank" {
    variables() {
        echo -n "CUDA_VISIBLE_DEVICES=$(($2 % 2)) NCCL_DEBUG=INFO NCCL_TAG=t$2 UCX_NET_DEVICES=mlx5_$(($2 % 2))"
        (($1 == 7)) || echo -n ' NCCL_IB_HCA=mlx5'
        (($2 != 5)) || echo -n ' NCCL_ALGO="a b"'
    }
    fleet 12 2 variables
    expect_equal "$(nccld env 42)" 'job 42.0: 24 processes on 12 hosts, 2 differences
NCCL_ALGO: unset on gpu-[1-12], "a b" on gpu-3 (task 5)
NCCL_IB_HCA: mlx5 on gpu-[1-6,8-12], unset on gpu-7

CUDA_VISIBLE_DEVICES: by rank: 0, 1
NCCL_TAG: by rank: t0, t1, t2, ...
UCX_NET_DEVICES: by rank: mlx5_0, mlx5_1
NCCL_DEBUG=INFO'
    expect_equal "$(nccld env 42 --json | jq -c '.steps[0].variables[0] | [.name, .spread, .values[0].value, .values[1]]')" \
        '["NCCL_ALGO","differs",null,{"value":"a b","processes":1,"hosts":["gpu-3"],"tasks":[5]}]'
}

@test "one host with other devices is a difference, and so are two hosts that disagree" {
    devices() { (($1 == 2)) && echo CUDA_VISIBLE_DEVICES=0 || echo CUDA_VISIBLE_DEVICES=0,1; }
    fleet 3 2 devices
    expect_in "$(nccld env 42)" 'CUDA_VISIBLE_DEVICES: 0,1 on gpu-[1,3], 0 on gpu-2'
    rm logs/*
    interface() { echo "NCCL_SOCKET_IFNAME=eth$1"; }
    fleet 2 1 interface
    expect_in "$(nccld env 42)" 'NCCL_SOCKET_IFNAME: eth1 on gpu-1, eth2 on gpu-2'
}

@test "a few hosts that all disagree are a difference, unless each value names its owner" {
    distinct() { echo "NCCL_IB_TIMEOUT=$((16 + 2 * $1)) NCCL_TAG=t$2 UCX_LOG_FILE=/x/gpu-$1"; }
    fleet 3 1 distinct
    expect_in "$(nccld env 42)" '1 difference' 'NCCL_IB_TIMEOUT: 18 on gpu-1, 20 on gpu-2, 22 on gpu-3' \
        'NCCL_TAG: by rank' 'UCX_LOG_FILE: by rank'
    fleet 8 1 distinct
    expect_in "$(nccld env 42)" 'no difference'
}

@test "an env record with no task takes that of its proc record" {
    local task algorithms=(Ring Ring Tree)
    {
        header a 42 0
        for task in 0 1 2; do
            record proc 1 "task=$task" "pid=8$task" cmd=python
            record env 1 "pid=8$task" "NCCL_ALGO=${algorithms[task]}"
        done
    } >logs/a.42.0.out
    expect_in "$(nccld env 42)" 'NCCL_ALGO: Ring on a, Tree on a (task 2)'
}

@test "NCCL's own words count in a log with records, unless it has env records" {
    { header a 42 0 && info a 0 1 'NCCL_ALGO set by environment to Tree'; } >logs/a.42.0.part1.out
    expect_in "$(nccld env 42)" 'job 42.0: 1 process' 'no env records' NCCL_ALGO=Tree
    { header a 42 0 && record env 2 pid=800 NCCL_ALGO=Tree NCCL_X=1; } >logs/a.42.0.out
    expect_equal "$(nccld env 42)" $'job 42.0: 1 process on 1 host, no difference\nNCCL_ALGO=Tree\nNCCL_X=1'
    { echo 'b:1:1 [0] NCCL INFO NCCL_Y set to 2' && cat logs/a.42.0.out; } >joined
    expect_in "$(nccld env joined)" NCCL_X=1 NCCL_Y=2
}

@test "joins a process's records across parts, and keeps steps and attempts apart" {
    described() { record env 1 task=0 pid=9 NCCL_A=1 && record env 1 task=0 pid=9 NCCL_B=2; }
    { header a 42 0 && described; } >logs/a.42.0.part1.out
    {
        header a 42 0 && described
        header a 42 0 restart=1 && record env 1 task=0 pid=9 source=task NCCL_A=3
    } >logs/a.42.0.out
    { header a 42 1 && record env 1 task=0 pid=9 NCCL_A=4; } >logs/a.42.1.out
    expect_equal "$(nccld env 42)" "job 42.0: 1 process on 1 host, no difference
NCCL_A=1
NCCL_B=2

job 42.0: restart 1, 1 process on 1 host, no difference
(1 ended too soon to be read: the task's environment stands in)
NCCL_A=3

job 42.1: 1 process on 1 host, no difference
NCCL_A=4"
}

@test "with no records it uses NCCL's own words, where silence is no difference" {
    cat >job.txt <<'TEXT'
0: a1:1:1 [0] NCCL INFO NCCL_IB_TIMEOUT set by environment to 22.
0: a1:1:1 [0] NCCL INFO NCCL_IB_HCA set to =mlx5_0,mlx5_1
1: a2:1:1 [0] NCCL INFO NCCL_IB_TIMEOUT set by environment to 22.
2: a3:1:1 [0] NCCL INFO NCCL_IB_TIMEOUT set by environment to 18.
TEXT
    run -0 nccld env job.txt
    expect_in "$output" '3 hosts, 1 difference' 'NCCL_IB_TIMEOUT: 22 on a[1-2], 18 on a3' 'NCCL_IB_HCA="=mlx5_0,mlx5_1"'
    run -1 nccld env - <<<'a:1:1 [0] NCCL INFO Using network IB'
    expect_in "$output" 'do not show the environment'
}

@test "with over a hundred differences every variable is shown, but not everyone who lacks it" {
    own_name() { echo "NCCL_V$2=1"; }
    fleet 1 101 own_name
    run -0 nccld env 42
    expect_in "$output" 'NCCL_V99: unset on gpu-1, 1 on gpu-1 (task 99)' 'NCCL_V100: unset in 100 of the processes, 1 on gpu-1'
}

@test "the ranks that mpirun starts in the batch script are compared with those of its other nodes" {
    run -0 nccld env "$BATS_TEST_DIRNAME/../recordings/pytorch/mpirun-healthy"
    expect_in "$output" 'job 6.0: 4 processes on 2 hosts, no difference'
}
