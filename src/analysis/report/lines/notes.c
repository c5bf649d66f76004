/* The notes that `show` prints between NCCL's lines. */
#include "lines.h"

#include "analysis/input/fields.h"
#include "nccld/record.h"

#include <inttypes.h>

static void describe_drop(struct span fields, struct buffer *note)
{
    int64_t bytes = field_number(fields, "bytes");
    struct span to = SPAN("all");
    struct span reason = SPAN("unknown");

    record_find(fields, SPAN("to"), &to);
    record_find(fields, SPAN("reason"), &reason);
    if (bytes >= 0)
        buffer_printf(note, "%" PRId64 " bytes of ", bytes);
    buffer_printf(note, "lines were dropped (to=%.*s reason=%.*s)", SPAN_ARGS(to),
                  SPAN_ARGS(reason));
}

/* "exited with code 1". False if it was no failure. */
static bool describe_end(struct span fields, struct buffer *note)
{
    int64_t signal = field_number(fields, "signal");
    int64_t code = field_number(fields, "code");

    if (signal > 0)
        buffer_printf(note, "was killed by signal %" PRId64, signal);
    else
        buffer_printf(note, "exited with code %" PRId64, code);
    return signal > 0 || code > 0;
}

/* The fields, but for those that the line shows anyway. */
static void append_details(struct span fields, struct buffer *note)
{
    struct span key;
    struct span raw;

    while (record_next_field(&fields, &key, &raw))
        if (!span_equals(key, SPAN("time")) && !span_equals(key, SPAN("task")))
            buffer_printf(note, " %.*s=%.*s", SPAN_ARGS(key), SPAN_ARGS(raw));
}

bool describe_record(const struct reader_entry *entry, struct buffer *note)
{
    static const struct {
        struct span kind;
        const char *words;
    } openings[] = {
        {SPAN_INIT("stuck"), "a process is frozen:"},
        {SPAN_INIT("unstuck"), "a process runs again:"},
        {SPAN_INIT("idle"), "a process is idle:"},
        {SPAN_INIT("busy"), "a process is busy:"},
        {SPAN_INIT("wrote"), "a process has printed or written:"},
        {SPAN_INIT("suspended"), "the step is suspended"},
        {SPAN_INIT("calls"), "calls were counted:"},
        {SPAN_INIT("resources"), "resources after a failure:"},
        {SPAN_INIT("kernel"), "the kernel reports"},
        {SPAN_INIT("port"), "a port has changed:"},
        {SPAN_INIT("cut"), "evidence was cut by a limit:"},
    };

    if (span_equals(entry->kind, SPAN("drop"))) {
        describe_drop(entry->fields, note);
        return true;
    }
    if (span_equals(entry->kind, SPAN("exit"))) {
        buffer_printf(note, "the task ");
        return describe_end(entry->fields, note);
    }
    if (span_equals(entry->kind, SPAN("gone"))) {
        buffer_printf(note, "pid %" PRId64 " ", field_number(entry->fields, "pid"));
        return describe_end(entry->fields, note);
    }
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        if (span_equals(entry->kind, openings[i].kind)) {
            buffer_append(note, span_of(openings[i].words));
            append_details(entry->fields, note);
            return true;
        }
    return false;
}
