/* Reads a file, and hands each line to its source. */
#include "source.h"

#include "analysis/input/prefix.h"
#include "analysis/model/thresholds.h"
#include "nccld/clock.h"
#include "nccld/record.h"

#include <stdlib.h>

/* Enough for several events from each rank of the largest jobs. */
#define EVENT_BUDGET (256 * 1024 * 1024)
#define LONGEST_EVENT_TEXT 200

struct span scan_text(const struct scan *scan)
{
    struct span text = scan->entry.text;

    if (text.size <= RECORD_LIMIT)
        return text;
    return span_first(span_skip(text, scan->line.wrapper.size), RECORD_LIMIT);
}

struct evidence scan_evidence(struct scan *scan)
{
    if (!scan->kept.text)
        scan->kept = keep_line(scan, scan->step);
    return scan->kept;
}

int64_t scan_time(struct scan *scan)
{
    struct span text = {scan->from_time, sizeof scan->from_time};
    int64_t time_ms;

    if (scan->from_ms != NO_TIME)
        return scan->from_ms;

    /* This is asked for nearly every COLL line, so try the usual form before the general one. */
    if (!span_take_prefix(&text, SPAN("time=")) || !clock_take(&text, &scan->from_ms))
        scan->from_ms = reader_origin(scan->reader).time_ms;
    if (scan->from_ms >= 0)
        return scan->from_ms;
    scan->from_ms = NO_TIME;
    if (scan->line.wrapper.size && line_time(&scan->line, &time_ms) && time_ms >= 0)
        return time_ms;
    return NO_TIME;
}

/* With no `step` record, the file's name may still give the job, and even the step and the host. */
void scan_enter_step(struct scan *scan)
{
    const struct target_file *file = scan->source;

    if (scan->step)
        return;
    if (file->ours) {
        scan->step = job_step(scan->job, file->name.job, file->name.step, -1, 0);
        scan->host = step_host(scan->step, file->name.host);
        scan->host->log.exists = true;
    } else {
        scan->step = job_step(scan->job, scan->job->id, -1, -1, 0);
        if (scan->job->id < 0 && file->group && !scan->step->file_name)
            scan->step->file_name = scan->file;
    }
}

void scan_note_connected(struct scan *scan)
{
    if (scan->joins)
        return;
    scan_enter_step(scan);
    scan->step->connected = true;
}

struct subject scan_subject(struct scan *scan)
{
    struct prefix prefix = prefix_parse(scan->entry.text);
    struct subject subject = {SPAN(""), prefix.rank, -1, prefix.task, prefix.pid};

    /* Many programs begin a line with a word and a colon, so it must be a host that we know. */
    if (prefix.name.size && scan->step && step_find_host(scan->step, prefix.name))
        subject.host = prefix.name;
    return subject;
}

struct subject scan_worker(struct scan *scan)
{
    struct subject worker = scan_subject(scan);

    worker.rank = worker.pid = -1;
    return worker;
}

static void choose_event_list(struct scan *scan)
{
    struct list *events = &scan->job->events;

    if (!scan->joins) {
        scan_enter_step(scan);
        events = &scan->step->events;
    }
    /* What a later step says is no repeat of an earlier one's words. */
    for (; scan->output_starts.count; scan->output_starts.count--) {
        if (*(const int64_t *)list_last(&scan->output_starts) >= scan->entry.end)
            break;
        scan->known_events = (struct table){0};
    }
    if (events == scan->events)
        return;
    if (scan->events)
        events_end_file(scan->events, scan->first_event, scan->plain_lines);
    scan->events = events;
    scan->first_event = events->count;
    scan->known_events = (struct table){0};
}

/* Events that agree in all this say the same. */
static struct event **place_event(struct scan *scan, const struct event *event)
{
    static struct buffer key;
    const int64_t numbers[] = {
        event->type,
        event->subject.rank,
        event->subject.task,
        event->subject.pid,
        event->code,
        event->signal,
        event->sequence,
        event->reason,
        event->job,
        event->step,
        event->kernel.type,
        event->kernel.number,
        event->kernel.bus,
        (intptr_t)event->signature,
        event->time_ms + event->dates_ms[0] + event->uptime_s,
        (int64_t)event->text.size,
    };

    buffer_clear(&key);
    buffer_append(&key, (struct span){(const char *)numbers, sizeof numbers});
    buffer_append(&key, event->text);
    buffer_append(&key, event->subject.host);
    return (struct event **)table_place(&scan->job->arena, &scan->known_events,
                                        NAME_KEY(buffer_span(&key)));
}

struct event *scan_add_event(struct scan *scan, struct event event)
{
    struct job *job = scan->job;
    struct arena *arena = &job->arena;

    if (tells_of_failure(event.type))
        add_remarks(scan);
    scan->claimed = true;
    scan->is_quotable |= event.type == EVENT_FAULT && !event.text.size;
    choose_event_list(scan);
    if (arena->size > EVENT_BUDGET) {
        job->has_lost_events = true;
        return NULL;
    }
    /* What is left of a name may be another host's. */
    if (scan->entry.cut && event.subject.host.data + event.subject.host.size ==
                               scan->entry.text.data + scan->entry.text.size)
        event.subject.host.size = 0;
    event.text = span_first(event.text, LONGEST_EVENT_TEXT);
    event.subject.host = span_first(event.subject.host, LONGEST_EVENT_TEXT);

    /* Two steps' tasks can fail alike, and each report is used to tell the steps apart. */
    struct event *unique = NULL;
    bool is_unique = event.type == EVENT_TASK_EXIT || event.type == EVENT_REMARKS;
    struct event **place = is_unique ? &unique : place_event(scan, &event);
    struct event *kept = *place;
    if (kept && !kept->is_superseded &&
        scan->plain_lines - kept->plain_lines <= LINES_AFTER_LAST_WORDS) {
        kept->count++;
        return kept;
    }
    if (!kept) {
        kept = *place = arena_alloc(arena, sizeof *kept);
        list_add(scan->joins ? arena : scan->step->arena, scan->events, kept);
    }
    *kept = event;
    kept->text = span_of(arena_text(arena, event.text));
    kept->adapter = span_of(arena_text(arena, event.adapter));
    kept->subject.host = span_of(arena_text(arena, event.subject.host));
    kept->evidence =
        (struct evidence){scan->file, scan->entry.number, arena_text(arena, scan_text(scan))};
    kept->order = job->event_count++;
    kept->position = scan->position;
    kept->line_end = scan->entry.end;
    kept->file_key = scan->file_key;
    kept->is_in_shared_file = scan->source->is_shared;
    kept->count = 1;
    kept->plain_lines = scan->plain_lines;
    return kept;
}

/* What the next job says is no repeat of this one's words. */
static void add_end_of_job(struct scan *scan, struct span target)
{
    struct span label = span_take_until(&target, '.');

    add_remarks(scan);
    scan_add_event(scan, (struct event){EVENT_VERDICT, .subject = nobody, .text = label});
    scan->known_events = (struct table){0};
}

/*
 * It quotes the job's errors and names hosts, which is no evidence. It only shows where a job's
 * part of a shared file ends. See report/verdict_text.c.
 */
static bool read_own_verdict(struct scan *scan)
{
    struct span line = scan->entry.text;

    if (!span_take_prefix(&line, SPAN("nccld: ")))
        return false;
    if (!span_take_prefix(&line, SPAN("job ")))
        return span_starts_with_one_of(line, WORDS("next: ", "also: ", "more: "));
    if (scan->joins)
        add_end_of_job(scan, span_take_until(&line, ' '));
    return true;
}

static void read_entry(struct scan *scan)
{
    if (scan->entry.kind.size)
        read_record(scan);
    else if (scan->depth == READ_ALL && !read_own_verdict(scan) && !read_nccl_line(scan))
        read_other_line(scan);
}

void scan_file(struct scan *scan)
{
    const struct target_file *file = scan->source;
    /* A file that has become shorter was written anew. */
    const int64_t start = file->start <= file->status.st_size ? file->start : 0;
    bool is_torn = false;

    scan->from_ms = NO_TIME;
    while (reader_next(scan->reader, &scan->entry)) {
        if (scan->entry.end <= start)
            continue;
        scan->position++;
        is_torn = scan->entry.cut;
        scan->kept.text = NULL;
        scan->line.wrapper.size = 0;
        read_entry(scan);
    }
    scan->entry.text = SPAN("");
    add_remarks(scan);
    free(scan->states.recent_lines);
    scan->states.recent_lines = NULL;
    buffer_free(&scan->states.ras_json);
    keep_node_list(scan);
    if (scan->events)
        events_end_file(scan->events, scan->first_event, scan->plain_lines);
    scan->line.wrapper.size = 0;
    if (!scan->host)
        return;
    scan->host->log.is_torn = is_torn;
    scan->host->log.last_ms = MAX(scan->host->log.last_ms, scan_time(scan));
    if (!reader_met_limit(scan->reader))
        return;
    scan->step->partly_read = true;
    /* The end of a spell may be in the part that is not read. */
    FOR_EACH (struct process, process, scan->host->processes)
        process->activity = (struct activity){0};
}
