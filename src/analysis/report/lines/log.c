/* From lines and records to items, each with a time, a task, a host and a level. */
#include "lines.h"

#include "analysis/input/fields.h"
#include "nccld/line.h"

#include <inttypes.h>

static void note_shown(struct show_log *log, int64_t pid, bool shown)
{
    int64_t *slot = &log->shown_pids[pid % SHOW_PID_SLOTS];

    if (shown) {
        log->shown_pid_count += *slot == 0;
        *slot = pid;
    } else if (*slot == pid) {
        log->shown_pid_count--;
        *slot = 0;
    }
}

void show_log_begin(struct show_log *log, const struct target_file *file)
{

    log->is_ours = file->ours;
    log->item = (struct show_item){.job = -1, .step = -1};
    if (!file->ours)
        return;
    buffer_append(&log->host, file->name.host);
    log->item.host = buffer_span(&log->host);
    log->item.job = file->name.job;
    log->item.step = file->name.step;
}

static struct span keep(struct buffer *buffer, struct span text)
{
    buffer_clear(buffer);
    buffer_append(buffer, text);
    return buffer_span(buffer);
}

static void read_step(struct show_log *log, struct span fields)
{
    log->is_ours = true;
    log->item.host = keep(&log->host, field_text(fields, "host"));
    log->item.node = keep(&log->node, field_text(fields, "node"));
    log->item.job = field_number(fields, "job");
    log->item.step = field_step(fields);
}

/*
 * Most lines are INFO, and at level WARN they need no parsing. But a `repeat` record is shown only
 * if its process's last line was, so whose line it is matters once any line has been shown.
 */
static bool skip_info_line(struct show_log *log, struct span text, const struct show_filter *filter)
{
    if (filter->level != LEVEL_WARN || !line_is_info(text))
        return false;
    if (log->shown_pid_count) {
        int64_t pid = reader_origin(log->chain.reader).pid;

        if (pid <= 0)
            return false;
        note_shown(log, pid, false);
    }
    log->saw_nccl = true;
    log->last_level = LEVEL_INFO;
    return true;
}

static bool read_line(struct show_log *log, struct span text, const struct show_filter *filter)
{
    struct reader_origin origin = reader_origin(log->chain.reader);
    struct show_item *item = &log->item;
    struct line line;
    bool is_nccl = line_parse(text, &line);

    if (!is_nccl && !log->is_ours && !filter->other_lines)
        return false;
    if (is_nccl) {
        log->saw_nccl = true;
        /* At level INFO, newer releases give their version as an INFO line. */
        if (filter->level == LEVEL_VERSION || line.is_attention)
            log->last_level = line_shown_from(&line);
        else
            log->last_level = line.level;
        keep(&log->last_host, line.host);
    }
    if (!log->is_ours)
        item->host = buffer_span(&log->last_host);
    item->text = text;
    item->is_note = false;
    item->level = log->last_level ? log->last_level : LEVEL_INFO;
    item->line_host = buffer_span(&log->last_host);
    item->task = origin.task;
    item->dated = origin.time_ms >= 0;
    /* A line with no time keeps that of the one before it. */
    if (item->dated)
        item->time_ms = origin.time_ms;
    else if (is_nccl)
        line_time(&line, &item->time_ms);
    if (item->task < 0)
        line_task_label(text, &item->task);

    bool passes = show_filter_passes(filter, item);
    int64_t pid = origin.pid < 0 && is_nccl ? line.pid : origin.pid;
    if (pid > 0)
        note_shown(log, pid, passes);
    return passes;
}

/* False for a record that tells a person nothing. */
static bool describe(struct show_log *log, const struct reader_entry *entry)
{
    if (describe_record(entry, &log->note))
        return true;
    if (span_equals(entry->kind, SPAN("repeat"))) {
        int64_t pid = field_number(entry->fields, "pid");

        buffer_printf(&log->note, "the last line of pid %" PRId64 " came %" PRId64 " more times",
                      pid, field_number(entry->fields, "count"));
        return pid > 0 && log->shown_pids[pid % SHOW_PID_SLOTS] == pid;
    }

    int64_t restart = field_number(entry->fields, "restart");
    if (!span_equals(entry->kind, SPAN("step")) || restart <= log->restart)
        return false;
    log->restart = restart;
    buffer_printf(&log->note, "the job was requeued; restart %" PRId64 " begins", restart);
    return true;
}

static bool read_record(struct show_log *log, const struct reader_entry *entry,
                        const struct show_filter *filter)
{
    struct show_item *item = &log->item;

    if (span_equals(entry->kind, SPAN("step")))
        read_step(log, entry->fields);
    if (!filter->notes || entry->cut || span_equals(entry->kind, SPAN("from")))
        return false;
    buffer_clear(&log->note);
    buffer_printf(&log->note, "-- %.*s: ", SPAN_ARGS(item->host));
    if (!describe(log, entry))
        return false;
    item->text = buffer_span(&log->note);
    item->is_note = true;
    item->level = LEVEL_WARN;
    item->line_host = item->host;
    item->task = field_number(entry->fields, "task");
    item->dated = field_time(entry->fields, "time") >= 0;
    if (item->dated)
        item->time_ms = field_time(entry->fields, "time");
    /* A count belongs with its line, which has passed. */
    return span_equals(entry->kind, SPAN("repeat")) || show_filter_passes(filter, item);
}

bool show_log_next(struct show_log *log, const struct show_filter *filter)
{
    struct reader_entry entry;

    log->has_item = false;
    while (!log->has_item && chain_next(&log->chain, &entry)) {
        if (entry.kind.size)
            log->has_item = read_record(log, &entry, filter);
        else if (!skip_info_line(log, entry.text, filter))
            log->has_item = read_line(log, entry.text, filter);
    }
    return log->has_item;
}

void show_log_free(struct show_log *log)
{
    chain_free(&log->chain);
    buffer_free(&log->note);
    buffer_free(&log->host);
    buffer_free(&log->node);
    buffer_free(&log->last_host);
}
