/* The table of signatures against its fixtures, and the table of kinds against the manual. */
#include "unit.h"

#include "analysis/sources/nccl/nccl.h"
#include "nccld/line.h"
#include "nccld/reader.h"

#include <stdio.h>
#include <string.h>

static const char *const role_names[] = {
    [ROLE_UNKNOWN] = "unknown", [ROLE_ROOT] = "root",           [ROLE_SEQUEL] = "sequel",
    [ROLE_PORT] = "port",       [ROLE_WITNESS] = "witness",     [ROLE_PAIR] = "pair",
    [ROLE_VICTIM] = "victim",   [ROLE_FLUSH] = "flush",         [ROLE_SLOW] = "slow",
    [ROLE_ECHO] = "echo",       [ROLE_RDMA_LOST] = "rdma-lost", [ROLE_NO_RDMA] = "no-rdma",
    [ROLE_STRAY] = "stray",     [ROLE_HARMLESS] = "harmless",
};

static const struct signature *match(struct span text)
{
    struct line line;

    ck_assert(line_parse(text, &line));
    if (line.level == LEVEL_WARN)
        return match_warning(text);

    const struct signature *signature = match_info(line.message);
    return signature ? signature : match_backtrace(line.message);
}

static void format_heading(const struct signature *signature, char *out, size_t size)
{
    if (signature->role >= ROLE_ECHO)
        snprintf(out, size, "[%s]", role_names[signature->role]);
    else
        snprintf(out, size, "[%s %s]", role_names[signature->role], kinds[signature->kind].id);
}

START_TEST(every_fixture_matches_and_every_entry_has_one)
{
    struct arena arena = {0};
    bool *hit = arena_alloc(&arena, signature_count);
    struct reader *reader = reader_open("tests/unit/fixtures/signatures.txt", NULL);
    struct reader_entry entry;
    char expected[64] = "";
    char actual[64];

    ck_assert_ptr_nonnull(reader);
    while (reader_next(reader, &entry)) {
        if (entry.text.data[0] == '[')
            span_copy(entry.text, expected, sizeof expected);
        if (entry.text.data[0] == '[' || entry.text.data[0] == '#')
            continue;

        const struct signature *signature = match(entry.text);
        ck_assert_msg(signature, "no entry matches: %.*s", SPAN_ARGS(entry.text));
        format_heading(signature, actual, sizeof actual);
        ck_assert_msg(strcmp(actual, expected) == 0, "%s by '%s', not %s: %.*s", actual,
                      signature->pattern, expected, SPAN_ARGS(entry.text));
        hit[signature - signatures] = true;
    }
    for (size_t i = 0; i < signature_count; i++)
        ck_assert_msg(hit[i], "no fixture for '%s'", signatures[i].pattern);
    reader_close(reader);
    arena_free(&arena);
}
END_TEST

START_TEST(ordinary_info_lines_match_nothing)
{
    static const char *const messages[] = {
        "NET/IB : Using [0]mlx5_0:1/IB ; OOB eth0:10.0.0.1<0>",
        "NCCL_IB_DISABLE set by environment to 0.",
        "Could not find real path of /sys/class/net/lo/device",
        "Failed to initialize NET plugin IB",
        "Call",
    };

    for (size_t i = 0; i < COUNT_OF(messages); i++)
        ck_assert_ptr_null(match_info(span_of(messages[i])));
}
END_TEST

const char *unit_register(TCase *tests)
{
    tcase_add_test(tests, every_fixture_matches_and_every_entry_has_one);
    tcase_add_test(tests, ordinary_info_lines_match_nothing);
    return "signatures";
}
