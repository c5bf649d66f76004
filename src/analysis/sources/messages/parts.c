/* Turns a row and its named parts into events. wordings.c says what each name means. */
#include "analysis/model/signals.h"
#include "analysis/sources/nccl/nccl.h"
#include "analysis/sources/source.h"
#include "nccld/clock.h"
#include "nccld/hostlist.h"

/* A few bytes of list could otherwise ask for billions of events. */
#define MOST_IN_A_LIST 4096

struct subject read_subject(const struct scan *scan, struct subject subject)
{
    const struct parts *parts = &scan->parts;

    if (part_text(parts, "host").size)
        subject.host = part_text(parts, "host");
    if (subject.rank < 0)
        subject.rank = part_number(parts, "rank", -1);
    subject.local_rank = part_number(parts, "local_rank", subject.local_rank);
    subject.pid = part_number(parts, "pid", subject.pid);
    return subject;
}

static struct subject find_subject(struct scan *scan, enum about about)
{
    if (about == ABOUT_PRINTER)
        return scan_subject(scan);
    return about == ABOUT_WORKER ? scan_worker(scan) : nobody;
}

static void read_ending(const struct parts *parts, struct event *event)
{
    struct span signal = part_text(parts, "signal");
    int64_t code = part_number(parts, "code", 0);

    if (code < 0)
        event->signal = -code;
    else
        event->code = code;
    if (signal.size)
        event->signal = part_number(parts, "signal", signal_by_words(signal));
}

static void read_job(const struct parts *parts, struct event *event)
{
    struct span name = part_text(parts, "step");
    uint32_t step;

    event->job = part_number(parts, "job", 0);
    if (!event->job)
        return;
    event->is_of_job = !name.size;
    event->step = log_step_parse(name, &step) ? (int64_t)step : -1;
}

/* Known only if the program's last line has a date. Slurm's is local time, as most programs' is. */
static int64_t find_quiet_ms(const struct scan *scan)
{
    struct span last = {scan->last_plain_line, scan->last_plain_size};
    struct span time = part_text(&scan->parts, "time");
    int64_t printed_ms;
    int64_t ended_ms;

    if (!clock_take(&time, &ended_ms))
        return 0;
    for (; last.size; last = span_skip(last, 1))
        if (clock_take(&last, &printed_ms))
            return ended_ms > printed_ms ? ended_ms - printed_ms : 1;
    return 0;
}

/* `0, 4` or `8-12,14`. `number` is the field of `event` that each goes into. */
static void add_for_each_number(struct scan *scan, struct event *event, int64_t *number,
                                struct span list)
{
    struct parts range;
    size_t count = 0;

    while (pattern_takes("^(?<first>\\d{1,9})(?:-" NUMBER("last") ")?\\b,? ?", &list, &range)) {
        *number = part_number(&range, "first", 0);
        int64_t last = part_number(&range, "last", *number);
        for (; *number <= last && count++ < MOST_IN_A_LIST; ++*number)
            scan_add_event(scan, *event);
    }
}

struct host_adding {
    struct scan *scan;
    struct event *event;
    size_t count;
};

static bool add_for_host(struct span host, void *context)
{
    struct host_adding *adding = context;

    adding->event->subject.host = host;
    scan_add_event(adding->scan, *adding->event);
    return ++adding->count < MOST_IN_A_LIST;
}

static void add_for_each_subject(struct scan *scan, struct event *event)
{
    struct span ranks = part_text(&scan->parts, "ranks");
    struct span tasks = part_text(&scan->parts, "tasks");
    struct span hosts = part_text(&scan->parts, "hosts");

    if (ranks.size)
        add_for_each_number(scan, event, &event->subject.rank, ranks);
    else if (tasks.size)
        add_for_each_number(scan, event, &event->subject.task, tasks);
    else if (hosts.size)
        hostlist_expand(hosts, add_for_host, &(struct host_adding){scan, event, 0});
    else
        scan_add_event(scan, *event);
}

/* PyTorch's own hook adds the rank, and only to an exception that nothing caught. */
static void note_exception(struct scan *scan, struct event *event)
{
    event->text = find_exception_type(scan);
    if (event->text.size && scan_subject(scan).rank >= 0)
        event->is_fatal = true;
    /* The C++ runtime prints this only for one that nothing caught. */
    if (span_find(scan->entry.text, SPAN("  what():  ")))
        event->is_fatal = true;
    event->is_warning = find_tone(scan->entry.text) == TONE_WARNING ||
                        pattern_finds("(?i)\\b(retrying|will retry)\\b", scan->entry.text, NULL);
}

/* One that no signature knows, such as "invalid device ordinal", is left to be an exception. */
static bool identify_gpu_error(struct span quote, struct event *event)
{
    event->signature = match_warning(quote);
    /* A program can go on after it ran out of memory, but CUDA's other errors stay. */
    event->is_fatal |= event->signature->kind != KIND_CUDA_OOM;
    return event->signature->role == ROLE_ROOT || event->signature->role == ROLE_WITNESS;
}

bool add_message_events(struct scan *scan, const struct message *message)
{
    const struct parts *parts = &scan->parts;
    struct event event = {
        .type = message->type,
        .subject = read_subject(scan, find_subject(scan, message->about)),
        .text = part_text(parts, "text"),
        .sequence = part_number(parts, "sequence", 0),
        .completed = part_number(parts, "completed", 0),
        .reason = message->reason,
        .is_fatal = message->is_fatal,
        .quiet_ms = find_quiet_ms(scan),
        .is_amid_traceback = message->type == EVENT_TASK_EXIT && is_amid_traceback(scan),
    };

    if (message->type == NO_EVENT) {
        scan->claimed = true;
        return true;
    }
    if (message->type == EVENT_NCCL_QUOTE)
        return add_quote(scan, event.subject, part_text(parts, "quote"));
    if (IS_ONE_OF(message->type, EVENT_GPU_ERROR, EVENT_FAULT, EVENT_LOST_PEER))
        note_exception(scan, &event);
    if (message->type == EVENT_GPU_ERROR && !identify_gpu_error(part_text(parts, "quote"), &event))
        return false;

    if (message->fault.role != ROLE_UNKNOWN)
        event.signature = &message->fault;
    if (message->text)
        event.text = span_of(message->text);
    read_ending(parts, &event);
    read_job(parts, &event);
    /* An ending must say how, and srun has lines of the same form that are none. */
    if (message->type == EVENT_TASK_EXIT && event.signal == UNKNOWN_SIGNAL)
        return false;
    if (message->type == EVENT_WORKER_EXIT && !event.code && !event.signal)
        event.signal = UNKNOWN_SIGNAL;
    add_for_each_subject(scan, &event);
    return true;
}
