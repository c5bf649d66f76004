/* The pieces of nccld that turn a person's words, or a node's answer, into values. */
#include "unit.h"

#include "analysis/report/json.h"
#include "cli/gather/gather.h"
#include "cli/selection.h"
#include "nccld/fd.h"
#include "nccld/target.h"

#include <fcntl.h>
#include <unistd.h>

START_TEST(reads_lengths_of_time)
{
    static const struct {
        const char *text;
        int64_t seconds;
    } cases[] = {
        {"7d", 604800},
        {" 1.5 Hours\r\n", 5400},
        {"1h30m", 5400},
        {"2 w", 1209600},
        {"5 min 3 sec", 303},
        {"0", 0},
        {"7", -1},
        {"", -1},
        {"d", -1},
        {"1mo", -1},
        {"1ms", -1},
        {"1h30", -1},
        {"-1d", -1},
        {"1.d", -1},
        {"99999999999999w", -1},
    };
    int64_t seconds;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        seconds = -1;
        duration_parse(span_of(cases[i].text), 0, &seconds);
        ck_assert_msg(seconds == cases[i].seconds, "%s", cases[i].text);
    }
    ck_assert(duration_parse(SPAN("7"), 1, &seconds) && seconds == 7);
}
END_TEST

START_TEST(tells_jobs_from_file_names)
{
    static const char *const others[] = {"",       "42.",      "42_",        "42_1+1",
                                         "42.out", "42.0.out", "4294967296", "./42"};
    struct target_job job;

    ck_assert(target_parse_job(SPAN("42_7.0"), &job));
    ck_assert(job.job == 42 && job.array_task == 7 && job.het_offset == -1 && job.step == 0);
    ck_assert(target_parse_job(SPAN("42+1\r"), &job));
    ck_assert(job.array_task == -1 && job.het_offset == 1 && job.step == -1);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        ck_assert_msg(!target_parse_job(span_of(others[i]), &job), "%s", others[i]);
}
END_TEST

START_TEST(any_bytes_make_a_json_string)
{
    struct buffer text = {0};

    for (int round = 0; round < 2000; round++) {
        random_text(&text, SPAN(""), 12);

        json_t *string = json_span(buffer_span(&text));
        ck_assert_uint_ge(json_string_length(string), text.size);
        json_decref(string);
    }
    buffer_free(&text);
}
END_TEST

START_TEST(a_file_arrives_whole_however_the_answer_is_split)
{
    char folder[] = "/tmp/nccld-test.XXXXXX";
    struct buffer content = {0};
    struct buffer answer = {0};
    struct receiver receiver;

    ck_assert_ptr_nonnull(mkdtemp(folder));

    struct gather_store store = {.folder = open(folder, O_RDONLY), .step = -1, .max_bytes = 1000};
    host_set_add(&store.jobs, SPAN("4"));
    for (int round = 0; round < 200; round++) {
        random_text(&content, SPAN("nccld-sent\n\0"), 100);
        buffer_clear(&answer);
        buffer_printf(&answer, "hello\nnccld-begin\nnccld-file %zu 1 644 0 a.4.0.out\n",
                      content.size);
        buffer_append(&answer, buffer_span(&content));
        buffer_append(&answer, SPAN("\nnccld-sent\nnccld-end\n"));
        receiver_begin(&receiver, &store, SPAN("a"));
        for (struct span rest = buffer_span(&answer); rest.size;) {
            size_t size = 1 + random_below(30);

            receiver_feed(&receiver, span_first(rest, size));
            rest = span_skip(rest, size);
        }
        ck_assert_int_eq(receiver.state, RECEIVER_DONE);
        receiver_free(&receiver);
        buffer_clear(&answer);
        ck_assert(fd_read_file(store.folder, "a.4.0.out", 1000, &answer));
        ck_assert(span_equals(buffer_span(&answer), buffer_span(&content)));
        ck_assert(unlinkat(store.folder, "a.4.0.out", 0) == 0);
    }
    ck_assert(rmdir(folder) == 0);
    arena_free(&store.files.arena);
    arena_free(&store.jobs.arena);
    buffer_free(&content);
    buffer_free(&answer);
}
END_TEST

const char *unit_register(TCase *tests)
{
    tcase_add_test(tests, reads_lengths_of_time);
    tcase_add_test(tests, tells_jobs_from_file_names);
    tcase_add_test(tests, any_bytes_make_a_json_string);
    tcase_add_test(tests, a_file_arrives_whole_however_the_answer_is_split);
    return "cli";
}
