/*
 * The text that ncclras prints. It lists the ranks in the minority, which may be those that are
 * ahead. A rank's number is its communicator's, and so is global only in the largest.
 */
#include "source.h"

/* A report's lines follow each other more closely than this. */
#define LONGEST_GAP 20

static void go_on(struct scan *scan)
{
    scan->states.ras_line = scan->position;
    scan->claimed = true;
    watch_next_lines(scan, LONGEST_GAP);
}

static bool is_in_report(const struct scan *scan)
{
    return scan->states.ras_line && scan->position <= scan->states.ras_line + LONGEST_GAP;
}

static void read_start(struct scan *scan)
{
    go_on(scan);
    scan->states.ras_has_several_worlds = false;
    scan->states.ras_lists = NO_EVENT;
    scan_note_connected(scan);
}

static void read_missing(struct scan *scan)
{
    go_on(scan);
    scan->states.ras_lists = EVENT_UNRESPONSIVE;
}

static void read_mismatch(struct scan *scan)
{
    go_on(scan);
    scan->states.ras_lists = NO_EVENT;
    scan->states.ras_usual_count = -1;
    if (span_find(scan->entry.text, SPAN("operation counts")))
        scan_add_event(scan, (struct event){EVENT_UNEVEN_CALLS, .subject = nobody});
}

/* `Rank 7 ... -- GPU 3 managed by process 812 on node node1`, or `Process 812 on node node1`. */
static void read_process(struct scan *scan)
{
    const char *pattern =
        "(?:Rank " NUMBER("rank") ".*?p|[Pp])rocess " NUMBER("pid") ".*?on node " HOST;

    if (!is_in_report(scan))
        return;
    go_on(scan);
    if (scan->states.ras_lists == NO_EVENT ||
        !pattern_finds(pattern, scan->entry.text, &scan->parts))
        return;

    struct event event = {scan->states.ras_lists, .subject = read_subject(scan, nobody)};
    if (!scan->states.ras_is_world)
        event.subject.rank = -1;
    scan_add_event(scan, event);
}

/* The commonest count comes first. */
static void read_count(struct scan *scan)
{
    struct source_states *states = &scan->states;
    int64_t count = part_number(&scan->parts, "count", 0);

    go_on(scan);
    if (states->ras_usual_count < 0)
        states->ras_usual_count = count;
    states->ras_lists = count < states->ras_usual_count ? EVENT_BEHIND : NO_EVENT;
    read_process(scan);
}

/* `#0-0 (HASH) MISMATCH` opens a communicator, and the table's first row counts the largest. */
static void read_any_line(struct scan *scan)
{
    struct source_states *states = &scan->states;
    struct parts parts;

    if (!is_in_report(scan))
        return;
    if (pattern_finds("^\\s*#(?<first>0-0(?= ))?.*? \\(", scan->entry.text, &parts)) {
        go_on(scan);
        states->ras_is_world = part_text(&parts, "first").size && !states->ras_has_several_worlds;
        states->ras_lists = NO_EVENT;
    } else if (pattern_finds("^\\s*0  +" NUMBER("count"), scan->entry.text, &parts)) {
        states->ras_has_several_worlds = part_number(&parts, "count", 0) > 1;
    }
}

static const struct message messages[] = {
    {PHRASE("in group  per comm"), .read = read_start},
    {PHRASE("in group   per comm"), .read = read_start},
    {PHRASE("Missing communicator data from "), .read = read_missing},
    {PHRASE(" considered dead (unreachable"), .read = read_missing},
    {PHRASE("Communicator ranks have different "), .read = read_mismatch},
    {PHRASE(" launched up to operation ") NUMBER("count"), .read = read_count},
    {PHRASE(" not launched any operations"), .read = read_count},
    {PHRASE(" managed by process "), .read = read_process},
    {PHRASE(" managing GPU"), .read = read_process},
};

const struct source ras_source = {messages, COUNT_OF(messages), read_any_line};
