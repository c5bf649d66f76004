/* Finds the process that logged each of NCCL's lines, and hands the line to its reader. */
#include "nccl.h"

#include <string.h>
#include <sys/param.h>

struct evidence keep_line_in(struct scan *scan, struct line_copy *copy)
{
    struct span text = scan_text(scan);

    if (text.size >= copy->room) {
        copy->room = text.size + text.size / 4 + 1;
        copy->text = arena_alloc(scan->step->arena, copy->room);
    }
    *(char *)mempcpy(copy->text, text.data, text.size) = '\0';
    return (struct evidence){scan->file, scan->entry.number, copy->text};
}

void keep_last_line(struct scan *scan, struct member_reading *reading)
{
    reading->member.last_line = keep_line_in(scan, &reading->line);
}

static struct process_reading *find_reading(struct scan *scan, struct process *process)
{
    struct key key = {.scope = &process->complaints};
    struct process_reading *reading =
        table_item(scan->step->arena, &process->host->table, key, sizeof *reading);

    reading->process = process;
    return reading;
}

void note_progress(struct scan *scan)
{
    scan->process->progress_ms = scan_time(scan);
    scan->process->aborted = false;
}

void reach_stage(struct scan *scan, enum stage stage)
{
    scan->process->stage = MAX(scan->process->stage, stage);
}

/*
 * On a shared stdout NCCL's line can follow the program's unfinished one, as in `208.82  0gpu-1:`.
 * The name then ends in that of a host which has the same pid.
 */
static struct host *find_reporter(const struct scan *scan)
{
    const struct line *line = &scan->line;

    if (step_find_host(scan->step, line->host) || !line->wrapper.size)
        return step_host(scan->step, line->host);
    for (size_t at = 1; at < line->host.size; at++) {
        struct host *host = step_find_host(scan->step, span_skip(line->host, at));

        if (host && host_find_process(host, line->pid))
            return host;
    }
    return step_host(scan->step, line->host);
}

static void find_process(struct scan *scan)
{
    struct reader_origin origin = reader_origin(scan->reader);
    int64_t pid = scan->line.pid >= 0 ? scan->line.pid : origin.pid;
    int64_t task = origin.task;

    scan_enter_step(scan);
    if (scan->host) {
        scan->process = records_process(scan, pid, task);
    } else {
        if (task < 0 && pid >= 0)
            line_task_label(scan->entry.text, &task);
        scan->process = step_process(scan->step, find_reporter(scan), pid, task);
    }
    scan->nccl.reading = find_reading(scan, scan->process);
    if (scan->process->stage != STAGE_NONE)
        return;
    scan->process->stage = STAGE_LOADED;
    scan->process->first_line = scan_evidence(scan);
    scan->process->progress_ms = scan_time(scan);
    step_add_alias(scan->step, scan->process->host, scan->line.host);
}

static struct known_prefix *prefix_place(struct scan *scan, const char *text, size_t size)
{
    /* These bytes hold the device and the end of the tid, which tell a host's threads apart. */
    uint64_t word;

    memcpy(&word, text + size - sizeof "] NCCL INFO" - sizeof word, sizeof word);
    return &scan->nccl.prefixes[(word * UINT64_C(0x9e3779b97f4a7c15) >> 32) % PREFIX_CACHE_SIZE];
}

static void remember_prefix(struct scan *scan)
{
    const struct line *line = &scan->line;
    const char *text = scan->entry.text.data;
    size_t size = (size_t)(line->message.data - text);

    if (line->level != LEVEL_INFO || line->wrapper.size || line->pid < 0 || !line->message.size)
        return;
    if (size > PREFIX_LIMIT || size < sizeof "h:1:1 [0] NCCL INFO")
        return;
    /* In a batch step's log the prefix alone does not give the step. */
    if (scan->follows_processes)
        return;

    struct known_prefix *known = prefix_place(scan, text, size);
    memcpy(known->text, text, size);
    known->size = scan->nccl.prefix_size = size;
    known->reading = scan->nccl.reading;
    known->tid = line->tid;
    known->device = line->device;
}

/* Parses the line with one comparison, if it begins as an earlier one did. Most do. */
static bool recall_prefix(struct scan *scan)
{
    struct span text = scan->entry.text;
    size_t size = scan->nccl.prefix_size;
    char last = text.data[text.size - 1];

    /* line_parse trims white space and colours. */
    if (!size || text.size <= size || last <= ' ' || last == 'm')
        return false;

    const struct known_prefix *known = prefix_place(scan, text.data, size);
    if (known->size != size || memcmp(known->text, text.data, size) != 0 ||
        known->reading->process->host->reuses_pids)
        return false;
    scan->nccl.reading = known->reading;
    scan->process = known->reading->process;
    scan->line.level = LEVEL_INFO;
    scan->line.tid = known->tid;
    scan->line.device = known->device;
    scan->line.message = (struct span){text.data + size, text.size - size};
    return true;
}

/* Ray drops the same line of other ranks, and says so at the end of the one that it keeps. */
static void remove_ray_note(struct scan *scan)
{
    struct span *message = &scan->line.message;
    const char *note = span_find(*message, SPAN(" [repeated "));

    if (note && span_find(*message, SPAN("x across cluster]"))) {
        *message = line_trim(span_between(message->data, note));
        scan->step->thinned = true;
    }
}

static void read_info(struct scan *scan)
{
    /* What is left of a value may look like another value. */
    if (scan->entry.cut)
        (void)(read_info_signature(scan) || read_communicator(scan) || read_backtrace(scan));
    else
        (void)(read_channel(scan) || read_expected_call(scan) || read_call(scan) ||
               read_info_signature(scan) || read_trait(scan) || read_communicator(scan) ||
               read_backtrace(scan));
}

static void read_message(struct scan *scan)
{
    struct span message = scan->line.message;

    scan->nccl.reading->last_call = NULL;
    scan->nccl.reading->last_unknown = NULL;
    if (message.size &&
        (message.data[message.size - 1] == ']' || message.data[message.size - 1] == ')'))
        remove_ray_note(scan);
    if (!scan->line.message.size)
        return;
    if (scan->line.level == LEVEL_INFO)
        read_info(scan);
    else if (scan->line.level == LEVEL_WARN)
        read_warning(scan);
    else if (scan->line.level == LEVEL_VERSION)
        read_trait(scan);
}

/* A job's output repeats its logs. It adds only a host whose log we lack, to a sole step. */
static bool adds_to_logs(const struct scan *scan)
{
    if (!scan->has_sole_step || !scan->line.host.size)
        return false;

    const struct host *host = step_find_alias(scan->step, scan->line.host);
    return !host || !host->log.exists;
}

bool read_nccl_line(struct scan *scan)
{
    if (!recall_prefix(scan)) {
        if (!line_parse(scan->entry.text, &scan->line)) {
            scan->line.wrapper.size = 0;
            return false;
        }
        /* The kernel quotes a program's name, which may read `NCCL INFO`. */
        if (!scan->host && scan->line.wrapper.size && is_kernel_line(scan->entry.text))
            return false;
        if (scan->joins && !adds_to_logs(scan))
            return true;
        find_process(scan);
        remember_prefix(scan);
    }
    read_message(scan);
    return true;
}

void repeat_nccl_line(struct scan *scan, struct process *process, uint64_t count)
{
    const struct process_reading *reading = find_reading(scan, process);

    if (reading->last_unknown)
        reading->last_unknown->count += count;
    if (reading->last_call) {
        repeat_call(scan, reading->last_call, count);
        process->progress_ms = MAX(process->progress_ms, record_time(scan));
    }
}
