/* The table of other programs' wordings. */
#include "analysis/sources/source.h"
#include "unit.h"

#include <string.h>

/* The last of the rows up to `last` that reads the line. */
static const struct message *find_reader(struct span line, size_t last)
{
    const struct target_file file = {0};
    struct scan scan = {job_new(), .source = &file, .entry.text = line};
    bool holds_phrase[MOST_MESSAGES] = {false};

    for (size_t i = 0; i <= last; i++)
        holds_phrase[i] = span_find(line, message_phrase(&wording_source.messages[i]));
    const struct message *reader = read_message(&scan, &wording_source, holds_phrase);
    job_free(scan.job);
    return reader;
}

START_TEST(each_row_reads_its_sample)
{
    for (size_t i = 0; i < wording_source.count; i++) {
        const struct message *row = &wording_source.messages[i];

        ck_assert_msg(message_phrase(row).size >= SHORTEST_PHRASE, "%s", row->pattern);
        ck_assert_msg(find_reader(span_of(row->sample), i) == row, "%s", row->sample);
        ck_assert_msg(row->type != EVENT_FAULT || row->fault.meaning, "%s", row->sample);
    }
}
END_TEST

START_TEST(each_part_has_a_known_name)
{
    const char *known = "<host><pid><rank><hosts><ranks><tasks><code><signal><job><step><time>"
                        "<sequence><completed><text><quote>";

    for (size_t i = 0; i < wording_source.count; i++)
        for (const char *at = wording_source.messages[i].pattern; (at = strstr(at, "(?<")); at++) {
            struct span name = span_between(at + 2, strchr(at, '>') + 1);

            ck_assert_msg(span_find(span_of(known), name), "%s", at);
        }
}
END_TEST

START_TEST(a_line_that_would_take_too_long_does_not_match)
{
    struct buffer line = {0};

    for (int i = 0; i < 20000; i++)
        buffer_append(&line, SPAN("[Rank 1 [PG 2 Timeout at NCCL work: ast enqueued "));
    ck_assert_int_eq(find_reader(buffer_span(&line), wording_source.count - 1)->type,
                     EVENT_TIMEOUT);
    buffer_free(&line);
}
END_TEST

const char *unit_register(TCase *tests)
{
    tcase_add_test(tests, each_row_reads_its_sample);
    tcase_add_test(tests, each_part_has_a_known_name);
    tcase_add_test(tests, a_line_that_would_take_too_long_does_not_match);
    return "messages";
}
