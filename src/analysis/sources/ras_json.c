/* The JSON that `ncclras -f json` prints, which has every rank's counts. */
#include "source.h"

#include <jansson.h>
#include <sys/param.h>

/* A rank takes about 700 bytes in each of its communicators. */
#define LARGEST_REPORT (64 * 1024 * 1024)

static int64_t number_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static void add_for_rank(struct scan *scan, enum event_type type, const json_t *rank, bool is_world)
{
    struct event event = {type, .subject = nobody};
    int64_t number = number_at(rank, "rank");

    event.subject.host = span_of(json_string_value(json_object_get(rank, "host")));
    if (number_at(rank, "pid") > 0)
        event.subject.pid = number_at(rank, "pid");
    if (is_world && number >= 0 && number <= INT32_MAX)
        event.subject.rank = number;
    scan_add_event(scan, event);
}

static uint64_t count_calls(const json_t *rank)
{
    const char *name;
    json_t *count;
    uint64_t total = 0;

    json_object_foreach (json_object_get(rank, "collective_counts"), name, count)
        total += (uint64_t)json_integer_value(count);
    return total;
}

/* Ranks are behind only if they are fewer than those that are further. */
static void read_counts(struct scan *scan, const json_t *ranks, bool is_world)
{
    uint64_t fewest = UINT64_MAX;
    size_t behind = 0;
    size_t i;
    json_t *rank;

    json_array_foreach (ranks, i, rank)
        fewest = MIN(fewest, count_calls(rank));
    json_array_foreach (ranks, i, rank)
        behind += count_calls(rank) == fewest;
    if (behind == json_array_size(ranks))
        return;
    scan_add_event(scan, (struct event){EVENT_UNEVEN_CALLS, .subject = nobody});
    json_array_foreach (ranks, i, rank)
        if (2 * behind < json_array_size(ranks) && count_calls(rank) == fewest)
            add_for_rank(scan, EVENT_BEHIND, rank, is_world);
}

static void read_communicators(struct scan *scan, const json_t *communicators)
{
    int64_t largest = 0;
    size_t i, j;
    json_t *communicator, *rank;

    json_array_foreach (communicators, i, communicator)
        largest = MAX(largest, number_at(communicator, "size"));
    json_array_foreach (communicators, i, communicator) {
        bool is_world = number_at(communicator, "size") == largest;

        json_array_foreach (json_object_get(communicator, "missing_ranks"), j, rank)
            add_for_rank(scan, EVENT_UNRESPONSIVE, rank, is_world);
        read_counts(scan, json_object_get(communicator, "ranks"), is_world);
    }
}

/* Its events cite the line that opens the list of communicators. */
static void read_report(struct scan *scan)
{
    struct source_states *states = &scan->states;
    struct reader_entry last = scan->entry;
    struct span text = buffer_span(&states->ras_json);

    scan->entry.number = states->ras_json_line;
    scan->entry.text = span_take_until(&text, '\n');
    json_t *list = json_loadb(text.data, text.size, JSON_DISABLE_EOF_CHECK, NULL);
    if (list)
        scan_note_connected(scan);
    read_communicators(scan, list);
    scan->entry = last;
    json_decref(list);
    buffer_free(&states->ras_json);
}

/* No string in the report holds a bracket, so counting them finds the list's end. */
static void add_text(struct scan *scan, struct span text)
{
    struct source_states *states = &scan->states;

    buffer_append(&states->ras_json, text);
    states->ras_json_position = scan->position;
    for (size_t i = 0; i < text.size; i++) {
        states->ras_depth += (text.data[i] == '[') - (text.data[i] == ']');
        if (states->ras_depth == 0) {
            read_report(scan);
            return;
        }
    }
    scan->claimed = true;
    watch_next_lines(scan, 2);
    if (states->ras_json.size > LARGEST_REPORT) {
        scan->job->has_lost_events = true;
        buffer_free(&states->ras_json);
    }
}

static void read_opening(struct scan *scan)
{
    struct source_states *states = &scan->states;

    buffer_clear(&states->ras_json);
    buffer_printf(&states->ras_json, "%.*s\n", SPAN_ARGS(scan->entry.text));
    states->ras_depth = 0;
    states->ras_json_line = scan->entry.number;
    add_text(scan, part_text(&scan->parts, "list"));
}

static void read_any_line(struct scan *scan)
{
    if (scan->states.ras_json.size && scan->position > scan->states.ras_json_position)
        add_text(scan, scan->entry.text);
}

static const struct message messages[] = {
    {PHRASE("\"communicators\":") "\\s*(?<list>\\[.*+)", .read = read_opening},
};

const struct source ras_json_source = {messages, COUNT_OF(messages), read_any_line};
