#!/usr/bin/env bats
# nccld diagnose --html, as a browser sees it.
# shellcheck disable=SC2154 # bats' run sets output

load diagnose
load browser

RECORDINGS=$BATS_TEST_DIRNAME/../recordings/pytorch

setup_file() {
    start_browser
}

teardown_file() {
    stop_browser
}

# write_page STATUS TARGET...
write_page() {
    local status=0
    nccld diagnose --html "${@:2}" >page.html || status=$?
    expect_equal "$status" "$1"
}

# expect_texts SELECTOR TEXT...
expect_texts() {
    expect_equal "$(in_page "texts('$1')")" "$(printf '%s\n' "${@:2}")"
}

numbered() {
    seq -f "$1 %.0f" 9
}

failing_output() {
    numbered before
    say n1 WARN 'Cuda failure 2 '\''out of memory'\'
    numbered after
}

@test "the exit status is that of the text, and other formats are refused" {
    story 2 '5 0-1 exit 0' >clean.txt
    write_page 0 clean.txt
    story 2 >unknown.txt
    write_page 3 unknown.txt
    refuses 'neither --json nor --explain' diagnose --html --json clean.txt
    refuses 'neither --json nor --explain' diagnose --html --explain clean.txt
    refuses 'No such file' diagnose --html absent.txt
}

@test "a real job's page has the verdict, the suspect's lane on top, and the cited line" {
    write_page 1 "$RECORDINGS"/static-killed/*.out
    expect_sound_page page.html
    expect_texts h2 Timeline 'Cited lines' 'Versions and environment'
    expect_texts 'header b' train alice
    expect_in "$(in_page 'texts("h1, .summary, .next")')" ': failed' 'rank 5 on node3' 'OOM killer'
    expect_equal "$(in_page 'texts(".hosts b")[0]')" node3
    expect_in "$(in_page 'texts(".suspect .marks li")')" 'rank 5: worker died of signal 9'
    expect_equal "$(in_page 'texts(".cited span + span")')" \
        "$(nccld diagnose --json "$RECORDINGS"/static-killed/*.out | jq -r '.findings[].evidence[].text')"
}

@test "the host of a program's own fault is not called a suspect" {
    write_page 1 "$RECORDINGS"/static-raises/*.out
    open_page page.html
    expect_texts '.hosts .bad' 'the program failed here'
}

@test "the page shows idle spells, and each rank's progress" {
    story 4 each=2 '2 0-7 busy' '40 0 idle' '80 0 busy' '100 5 calls why=stopped count=40' \
        '100 0-4,6-7 calls why=stopped count=43' '100 5 idle' '600 0-7 signal 15' >log
    write_page 1 log
    expect_sound_page page.html
    expect_in "$(in_page 'texts(".suspect .marks li")')" 'rank 5: idle for 8 min'
    expect_in "$(in_page 'texts(".marks li")')" 'rank 0: idle, and then busy again'
    expect_texts '.ranks tbody th, .ranks tbody td' 'rank 5 on n3' '40 (3 behind) among 8 ranks' idle \
        'ranks 0,1,2,3,4,6,7 on n[1-4]' '43 among 8 ranks' busy
}

@test "510 hosts fold into three lanes" {
    read -r _ _ culprit < <("$FLEET" logs ib-async-event hosts=510 ranks=8)
    write_page 1 logs
    expect_sound_page page.html
    number=${culprit#gpu-}
    expect_texts '.hosts b' "$culprit" "gpu-[$((number - 1)),$((number + 1))]" \
        "gpu-[1-$((number - 2)),$((number + 2))-510]"
    expect_texts '.hosts div' suspect '2 hosts alike' '507 hosts alike'
    expect_texts '.lane:last-of-type .bad'
}

@test "each sort of mark has its own shape and name, and marks stand in the order of their times" {
    story 3 '3600 2 record kernel event=xid number=79 bus=1b000' '3602 2 warn Cuda failure 999' \
        '3604 0 record stuck task=0 pid=100 state=stopped' '3606 2 exit 1' '3608 0-1 signal 15' >log.txt
    write_page 1 log.txt
    open_page page.html
    expect_texts '.legend li' death 'kernel or port event' freeze 'warning or error' cancelled ready start
    expect_equal "$(in_page 'new Set(all(".legend path").map(path => path.getAttribute("d"))).size')" 7
    expect_texts '.hosts b' n3 n1 n2
    expect_texts .gap '60 min'
    # The hour before them is cut out, so events that are two seconds apart do not overlap.
    in_page 'all(".suspect g").map(mark => Math.round(mark.querySelector("path").getBoundingClientRect().x) +
        " " + mark.textContent)' | sort -n | tail -n 3 >places
    expect_equal "$(cut -d ' ' -f 2 places | xargs)" 'kernel: a task'
    awk 'NR > 1 && $1 - last < 50 { exit 1 } { last = $1 }' places
}

@test "what differs on the suspect comes first" {
    read -r _ _ culprit < <("$FLEET" logs mixed-nccl-versions hosts=8 ranks=2)
    write_page 1 logs
    open_page page.html
    expect_texts '.comparison thead th' "$culprit" 'The other hosts'
    expect_texts '.comparison :is(.differs, tbody tr:first-child) th' $'NCCL version ≠\xc2\xa0differs'
    expect_texts '.differs td span' '(2 processes)' '(14 processes)'

    rm logs/*
    "$FLEET" logs env-mismatch hosts=8 ranks=2
    nccld diagnose --html logs >page.html || true
    open_page page.html
    expect_in "$(in_page 'texts(".comparison tbody tr:first-child.differs th")')" NCCL_
}

@test "names and lines stay text" {
    markup='<img/src=x/onerror=alert(1)></title></svg><script>&amp;'
    {
        header '<i>n1' 7 0 "name=$markup" 'user=<u>eve'
        record env 1 task=0 pid=800 "NCCL_X=$markup"
        printf '%s \e[2J\xff\n' "$markup"
        warning n1 0 1 "$markup"
        echo "#nccld port time=2026-03-01T04:00:02.000Z device=$markup port=1 link_downed=1"
        record exit 3 task=0 code=1
    } >'<s>.txt'
    nccld diagnose --html '<s>.txt' >page.html || true
    expect_sound_page page.html
    expect_texts 'i, u, s'
    expect_texts 'header b' "$markup" '<u>eve'
    expect_in "$(in_page 'texts(".hosts b, figcaption")')" '<i>n1' '<s>.txt'
    expect_in "$(in_page 'texts(".line")')" "$markup \\x1b[2J\\xff"
    expect_in "$(in_page 'texts("g title")')" "port $markup:1 went down"
    expect_in "$(in_page 'texts("td code")')" "$markup"
}

@test "with 510 hosts that all differ, huge lines and many jobs, the page says what it left out" {
    gawk 'BEGIN {
        while (length(long) < 3000) long = long "<<<<<<<<<<"
        for (job = 1; job <= 150; job++)
            for (host = 1; host <= (job > 147 ? 510 : 1); host++) {
                time = " time=2026-03-01T04:00:0"
                print "#nccld step" time "0.000Z format=1 host=n" host " job=" job " step=0 node_tasks=1 name=" long
                for (i = 1; i <= (host <= 14 ? 50 : 1) && job > 147; i++) {
                    print "#nccld env" time "1.000Z task=" host " pid=9 NCCL_" i "=" host substr(long, 1, 300)
                    print "#nccld port" time "2.000Z port=" i " link_downed=1 device=" host substr(long, 1, 300)
                }
                for (i = 1; i <= 100 && host == 1 && job > 147; i++) printf "%s", long
                print "\nn" host ":9:9 [0] a.cc:1 NCCL WARN Cuda failure 2 out of memory " (host == 1 ? long : "")
                print "#nccld exit" time "3.000Z task=" host " code=1"
            }
    }' >log.txt
    write_page 1 log.txt
    expect_sound_page page.html
    expect_texts 'article h1' 'job '{150,149,148}'.0: failed'
    expect_equal "$(in_page 'all("article:first-of-type .lane").length <= 12')" true
    expect_in "$(in_page 'texts(".omitted, .hosts div, .marks .faint")')" 'more, not alike' 'more left out' \
        'Left out: 20 more variables' 'Left out: 47 more steps'
}

@test "a clean job and a running one have a timeline, and no suspect" {
    story 4 '5 0-3 exit 0' >log.txt
    write_page 0 log.txt
    open_page page.html
    expect_texts 'article > p:first-of-type, .hosts b, .suspect' 'These logs show no fault.' 'n[1-4]'
    story 4 ago=5 '0 0-3 call' >log.txt
    write_page 0 log.txt
    open_page page.html
    expect_in "$(in_page 'texts("h1, .marks li")')" 'clean, and not ended' 'the log has no end'
}

@test "plain text has lanes with no times, and its context also comes through a pipe or gzip" {
    failing_output | gzip >output.gz
    for way in stdin pipe gzip; do
        case $way in
        stdin) failing_output | write_page 1 - ;;
        pipe) write_page 1 <(failing_output) ;;
        gzip) write_page 1 output.gz ;;
        esac
        open_page page.html
        expect_texts '.hosts b, .strip' n1
        expect_texts '.line:not(.cited) span + span' 'before '{6..9} 'after '{1..4}
        expect_texts '.cited span:first-child' '► 10'
    done
}

@test "a file that is swapped after it was judged is not read" {
    { header n1 7 0 && record exit 2 task=0 code=1 && record end 3; } >logs/n1.7.0.out
    printf '%s\n' 'Traceback (most recent call last):' '  File "a.py", line 1' 'ValueError: bad' 'after 1' >original
    sed s/after/secret/ original >private
    cp original logs/slurm-7.out
    # Output that was found is opened by its name only once, so a swap cannot reach the second reading.
    strace -o calls -e trace=openat nccld diagnose --html 7 >page.html || true
    expect_in "$(<page.html)" 'after 1'
    expect_equal "$(grep -c slurm-7.out calls)" 1

    rm logs/slurm-7.out
    cp original named.txt
    # scontrol is asked between the two readings of a file that is named, so its stand-in can swap it then.
    stand_in squeue "echo '7|7|$UID|FAILED|1772337600|1772337600|1772337603|0'"
    stand_in scontrol 'ln -sf private named.txt; exit 1'
    nccld diagnose --html 7 named.txt >page.html || true
    expect_in "$(<page.html)" 'ValueError: bad' 'The lines around it could not be read'
    run -1 grep secret page.html
}

@test "a cited line that has colours is shown with the lines around it" {
    printf '\e[36m%s\e[0m\n' 'loading shard 7' '[rank1]: RuntimeError: bad shard' >out
    run -1 nccld diagnose --html out
    expect_in "$output" '<span>loading shard 7</span>'
}
