#!/usr/bin/env bats
# `make headers` and `make build`. A folder stands in for SchedMD's download site.

bats_require_minimum_version 1.5.0
load helpers

setup() {
    HERE=$BATS_TEST_TMPDIR
    cd "$HERE" || return
}

@test "headers: every spelling of a version finds its archive" {
    slurm_archive "$HERE" slurm-26.05.3 26.05.3
    for version in 26.05.3 26.05.3.1 26-05-3-1 26.05.3-1 Slurm-26-05-3-1 $' 26.5.3\r'; do
        rm -rf vendor
        make_in "$HERE" headers "SLURM_VERSION=$version"
        grep -qx '#define SLURM_VERSION_NUMBER 0x1a0503' vendor/slurm/slurm_version.h
    done
    [[ $(cd vendor && echo * slurm/*.h) == 'slurm slurm/slurm_errno.h slurm/slurm_version.h slurm/spank.h' ]]
}

@test "headers: 08 is decimal, a second build has its own archive, and a bare release is its first" {
    slurm_archive "$HERE" slurm-21.08.8-2 21.08.8
    slurm_archive "$HERE" slurm-25.11.0 25.11.0
    make_in "$HERE" headers SLURM_VERSION=21-08-8-2
    grep -q 0x150808 vendor/slurm/slurm_version.h
    make_in "$HERE" headers SLURM_VERSION=25.11
    grep -q 0x190b00 vendor/slurm/slurm_version.h
    rm -r downloads
    run -0 make_in "$HERE" headers SLURM_VERSION=25.11.0
}

@test "headers: SLURM_SOURCE is a tree or an archive, whatever its name" {
    slurm_source 'my slurm' 24.11.5
    make_in "$HERE" headers "SLURM_SOURCE=$HERE/my slurm"
    [[ $(<vendor/slurm/VERSION) == 24.11.5 ]]
    slurm_source flat 23.02.8
    tar -C flat -czf 'slurm-wlm 1:2.orig.tar.gz' --force-local .
    make_in "$HERE" headers "SLURM_SOURCE=$HERE/slurm-wlm 1:2.orig.tar.gz" SLURM_VERSION=23.02
    [[ $(<vendor/slurm/VERSION) == 23.02.8 ]]
}

@test "headers: a failure names its cause and keeps the old headers" {
    refused() {
        run -2 make_in "$HERE" headers "${@:2}"
        [[ $output == *"$1"* && $(echo vendor/*) == vendor/slurm && $(<vendor/slurm/VERSION) == 24.11.5 ]]
    }
    slurm_source tree 24.11.5
    make_in "$HERE" headers "SLURM_SOURCE=$HERE/tree"
    echo '<html>' >page.tar.bz2

    refused 'set SLURM_VERSION'
    refused 'must look like 26.05.3' SLURM_VERSION=latest
    refused 'cannot download file://' SLURM_VERSION=99.01.1
    refused 'holds Slurm 24.11.5, but SLURM_VERSION asks for 26.05.3' SLURM_VERSION=26.05.3 "SLURM_SOURCE=$HERE/tree"
    refused 'neither a file nor a folder' "SLURM_SOURCE=$HERE/absent"
    refused 'it has no META' "SLURM_SOURCE=$HERE/vendor"
    refused 'cannot unpack' "SLURM_SOURCE=$HERE/page.tar.bz2"
}

@test "build: a bad value gets the list of good ones" {
    run -2 make_in "$HERE" build ARCH=mips
    [[ $output == *"ARCH is 'mips'; it must be one of: amd64 arm64"* ]]
    run -2 make_in "$HERE" build 'TARGET_COMPILATION_MODE=debug release'
    [[ $output == *'it must be one of: debug release'* ]]
    run -2 make_in "$HERE" build CONTAINER_ENGINE=lxc
    [[ $output == *'it must be one of: docker podman buildah'* ]]
}

@test "build: a compiler for another architecture is refused" {
    local other=arm64
    [[ $(uname -m) != aarch64 ]] || other=amd64
    run -2 make_in "$HERE" build ARCH=$other CC=cc
    [[ $output == *"but ARCH is $other"* ]]
}

@test "build: a new Slurm version or mode rebuilds, and nothing else does" {
    local plugin=build/spanknccldebug.so
    reuse_objects build
    slurm_archive "$HERE" slurm-26.05.3 26.05.3
    slurm_archive "$HERE" slurm-24.11.5 24.11.5

    run -0 make_in "$HERE" build SLURM_VERSION=26.05.3 TARGET_COMPILATION_MODE=release
    [[ $output == *'is for Slurm 26.05.3 ('*', release)' && $(plugin_version $plugin) == 001a0503 ]]
    [[ $(readelf -S $plugin) != *.debug_info* && ! -e build/nccld ]]

    touch before
    make_in "$HERE" build SLURM_VERSION=26-05-3-1 TARGET_COMPILATION_MODE=Release
    make_in "$HERE" build TARGET_COMPILATION_MODE=release
    [[ ! $plugin -nt before ]]

    make_in "$HERE" build SLURM_VERSION=24.11.5 TARGET_COMPILATION_MODE=release
    [[ $(plugin_version $plugin) == 00180b05 ]]
    make_in "$HERE" build SLURM_VERSION=24.11.5 TARGET_COMPILATION_MODE=debug
    [[ $(readelf -S $plugin) == *.debug_info* ]]

    # Fetched headers are for other clusters: they must not end up in this machine's own plugin.
    make_in "$HERE" "$HERE/build/slurm-version"
    cmp build/slurm-version "$BUILT/slurm-version"
}

@test "a changed header rebuilds an object, however BUILD was spelled when that was made" {
    local object=obj/src/base/span.o
    make_in "$HERE" "$HERE/build/$object"
    ln -s build link
    touch before
    make_in "$HERE" BUILD="$HERE/link" --what-if=include/nccld/span.h "$HERE/link/$object"
    [[ build/$object -nt before ]]
}

@test "the plugin links libc alone" {
    [[ $(readelf -d "$BUILT/spanknccldebug.so" | awk '/NEEDED/ && !/ld-linux/ { print $NF }') == '[libc.so.6]' ]]
}

@test "check-glibc.sh refuses a library that needs a newer glibc" {
    run -1 env MAX_GLIBC=2.2 "$CHECKOUT/scripts/check-glibc.sh" "$BUILT/spanknccldebug.so"
    [[ $output == *'would not load on 2.2'* ]]
    MAX_GLIBC=2.100 "$CHECKOUT/scripts/check-glibc.sh" "$BUILT/spanknccldebug.so"
}

@test "without NCCL, make says that it skipped the probe" {
    run -0 make_in "$HERE" probe LIBNCCL=
    [[ $output == 'Skipped nccld-probe. Not found: libnccl'* ]]
}
