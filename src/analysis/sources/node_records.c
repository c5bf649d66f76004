/* The records of the plugin's collectors: ends, freezes, sleep, the kernel's events and ports. */
#include "scan.h"

#include "analysis/model/step.h"
#include "analysis/model/thresholds.h"

#include <inttypes.h>

struct moment note_time(struct scan *scan)
{
    struct moment time = {record_time(scan), scan->host};

    scan->host->log.last_ms = MAX(scan->host->log.last_ms, time.ms);
    return time;
}

/* Takes NULL. */
static void end_spell(struct spell *spell, int64_t ms)
{
    if (spell && spell->until_ms == NO_TIME)
        spell->until_ms = ms;
}

/* The one that the current record begins. NULL if it has no time. */
static struct spell *read_spell(struct scan *scan, enum spell_state state)
{
    struct arena *arena = scan->step->arena;
    int64_t since_ms = field_time(scan->entry.fields, "since");
    int64_t worked = record_number(scan, "worked");
    struct spell spell = {
        .state = state,
        .since = note_time(scan),
        .until_ms = NO_TIME,
        .place = arena_text(arena, record_word(scan, "wchan")),
        .evidence = keep_line(scan, scan->step),
        .worked_ms = worked <= INT32_MAX ? worked * SECOND_MS : 0,
        .child = record_number(scan, "child"),
        .child_place = arena_text(arena, record_word(scan, "child_wchan")),
    };

    if (since_ms >= 0)
        spell.since.ms = since_ms;
    return spell.since.ms < 0 ? NULL : ARENA_COPY(arena, spell);
}

void read_gone(struct scan *scan)
{
    struct process *process = recorded_process(scan);

    process->ending = recorded_ending(scan, scan->step, scan->host);
    end_spell(process->activity.freeze, record_time(scan));
    end_spell(list_last(&process->activity.spells), record_time(scan));
}

void read_stuck(struct scan *scan)
{
    struct process *process = recorded_process(scan);
    bool is_stopped = span_equals(record_word(scan, "state"), SPAN("stopped"));
    struct spell *freeze = read_spell(scan, is_stopped ? SPELL_STOPPED : SPELL_BLOCKED);

    if (freeze)
        process->activity.freeze = freeze;
}

void read_unstuck(struct scan *scan)
{
    struct spell *freeze = recorded_process(scan)->activity.freeze;

    if (freeze)
        freeze->until_ms = note_time(scan).ms;
}

static void add_spell(struct scan *scan, struct spell *spell, int64_t end_of_last_ms)
{
    struct process *process = recorded_process(scan);

    end_spell(list_last(&process->activity.spells), end_of_last_ms);
    list_add(scan->step->arena, &process->activity.spells, spell);
    scan->host->is_suspended = false;
}

void read_idle(struct scan *scan)
{
    struct spell *spell = read_spell(scan, SPELL_IDLE);

    if (spell)
        add_spell(scan, spell, spell->since.ms);
}

void read_busy(struct scan *scan)
{
    struct spell *spell = read_spell(scan, SPELL_BUSY);

    /* `since` is only when the relay began to measure, and the process may have slept on. */
    if (spell)
        add_spell(scan, spell, record_time(scan));
}

void read_wrote(struct scan *scan)
{
    struct activity *activity = &recorded_process(scan)->activity;

    note_time(scan);
    activity->wrote_ms = MAX(activity->wrote_ms, field_time(scan->entry.fields, "last"));
}

void read_suspended(struct scan *scan)
{
    struct moment time = note_time(scan);

    /* With no spell begun since the last such record, there is none to end. */
    if (scan->host->is_suspended)
        return;
    scan->host->is_suspended = true;
    FOR_EACH (const struct process, process, scan->host->processes)
        end_spell(list_last(&process->activity.spells), time.ms);
}

/* The first record stands, since a process that dies frees its temporary files. */
static void note_shortage(struct scan *scan, enum shortage_id id, const char *what)
{
    struct resources *resources = &scan->host->resources;

    if (!resources->shortages[id].what)
        resources->shortages[id] = (struct shortage){what, resources->evidence};
}

static void note_full(struct scan *scan, enum shortage_id id, const char *key)
{
    struct span mount = field_text(scan->entry.fields, key);

    if (mount.size)
        note_shortage(scan, id, arena_printf(scan->step->arena, "%s was full", mount.data));
}

void read_resources(struct scan *scan)
{
    struct resources *resources = &scan->host->resources;

    note_time(scan);
    resources->evidence = keep_line(scan, scan->step);
    resources->oom_kills = record_number(scan, "oom_kills");
    resources->limit_hits = record_number(scan, "limit_hits");
    if (resources->oom_kills > 0)
        note_shortage(scan, SHORTAGE_MEMORY, "the OOM killer had ended a process of the step");
    if (record_number(scan, "refused_forks") > 0)
        note_shortage(scan, SHORTAGE_PIDS, "the step had reached its pids.max");
    note_full(scan, SHORTAGE_SHM, "full_shm");
    note_full(scan, SHORTAGE_CWD, "full_cwd");
    if (!span_equals(record_word(scan, "full_tmp"), record_word(scan, "full_cwd")))
        note_full(scan, SHORTAGE_TMP, "full_tmp");
}

void read_kernel(struct scan *scan)
{
    struct event event = {EVENT_KERNEL, nobody, .time_ms = note_time(scan).ms};
    struct span name = record_word(scan, "event");
    struct span digits = record_word(scan, "bus");
    enum kernel_event_type type = 0;
    uint64_t bus;

    while (type < KERNEL_EVENT_TYPE_COUNT && !span_equals(name, span_of(kernel_event_names[type])))
        type++;
    if (type == KERNEL_EVENT_TYPE_COUNT || event.time_ms <= 0)
        return;
    event.kernel = (struct kernel_event){
        .type = type,
        .number = record_number(scan, "number"),
        .bus = take_hex(&digits, &bus) && bus <= INT64_MAX ? (int64_t)bus : -1,
        .pid = record_number(scan, "pid"),
        .nonfatal = record_word(scan, "nonfatal").size > 0,
    };
    event.subject.host = span_of(scan->host->name);
    if (type != KERNEL_XID)
        event.subject.pid = event.kernel.pid;
    scan_add_event(scan, event);
}

static bool has_link_errors(const struct scan *scan)
{
    if (record_number(scan, "link_error_recovery") > 0)
        return true;
    if (record_number(scan, "local_link_integrity_errors") > 0)
        return true;
    return record_number(scan, "excessive_buffer_overrun_errors") > 0;
}

void read_port(struct scan *scan)
{
    struct arena *arena = scan->step->arena;
    struct span device = record_word(scan, "device");
    int64_t rate = record_number(scan, "rate");
    struct port_change change = {
        .time = note_time(scan),
        .name =
            arena_printf(arena, "%.*s:%" PRId64, SPAN_ARGS(device), record_number(scan, "port")),
        .is_down = span_equals(record_word(scan, "was_state"), SPAN("ACTIVE")),
        .went_down = record_number(scan, "link_downed") > 0,
        .is_slower = rate >= 0 && record_number(scan, "was_rate") > rate,
        .has_link_errors = has_link_errors(scan),
        .symbol_errors = record_number(scan, "symbol_error"),
        .evidence = keep_line(scan, scan->step),
    };

    if (change.time.ms != NO_TIME)
        LIST_ADD_COPY(arena, &scan->host->port_changes, change);
}

void read_cut(struct scan *scan)
{
    scan->step->has_cut_evidence = true;
    scan->host->log.garbled |= span_equals(record_word(scan, "collector"), SPAN("calls"));
    scan->step->has_missed_ends |= span_equals(record_word(scan, "collector"), SPAN("gone"));
}
