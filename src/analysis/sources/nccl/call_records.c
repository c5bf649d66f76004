/*
 * Reads the `calls` records that stand in for COLL lines. Each replaces the last one of its process
 * and communicator. A record can reach the log before the init line that gives its pointer a
 * meaning, so the two meet in a table, by the pointer and its turn.
 */
#include "nccl.h"

/* Enough for the last ten minutes, at least. */
#define SAMPLE_LIMIT 120

static struct call_summary *find_summary(struct step *step, struct process *process,
                                         uint64_t address, uint64_t turn)
{
    struct key key = {&process->progress, address, {(const char *)&turn, sizeof turn}};

    return table_item(step->arena, &process->host->table, key, sizeof(struct call_summary));
}

void expect_call_records(struct scan *scan, struct member *member, uint64_t address)
{
    struct process *process = scan->process;
    struct key key = {.scope = &process->caller, .number = address};
    uint64_t *turns = table_item(scan->step->arena, &process->host->table, key, sizeof *turns);

    member->summary = find_summary(scan->step, process, address, ++*turns);
}

/* `AllReduce:8:7:0:0`. Equal calls share one item, whatever their op, as in calls.c. */
static const struct call *find_call(struct step *step, struct span text)
{
    struct span name = span_take_until(&text, ':');
    struct span count = span_take_until(&text, ':');
    struct span datatype = span_take_until(&text, ':');
    struct buffer words = {0};

    span_take_until(&text, ':');
    buffer_printf(&words, "%.*s count %.*s datatype %.*s root %.*s", SPAN_ARGS(name),
                  SPAN_ARGS(count), SPAN_ARGS(datatype), SPAN_ARGS(text));

    struct key key = {&step->counts_calls, 0, buffer_span(&words)};
    struct call *call = table_item(step->arena, &step->table, key, sizeof *call);
    if (!call->name.data) {
        struct span kept = span_of(arena_text(step->arena, key.name));

        call->name = span_first(kept, name.size);
        call->arguments = span_skip(kept, name.size + 1);
    }
    buffer_free(&words);
    return call;
}

/* Items are used again, since a rank may write thousands of records. */
static void *next_item(struct arena *arena, struct list *list, size_t index, size_t size)
{
    if (index == list->count)
        list_add(arena, list, arena_alloc(arena, size));
    return list->items[index];
}

static void read_last_calls(struct scan *scan, struct call_summary *summary)
{
    summary->run_count = 0;
    summary->unknown_count = summary->count;
    for (struct span rest = record_word(scan, "last"); rest.size;) {
        struct span times = span_take_until(&rest, ',');
        struct span text = span_take_until(&times, '*');
        uint64_t count = 1;

        if ((times.size && !span_to_number(times, &count)) || count > summary->unknown_count) {
            summary->run_count = 0;
            summary->unknown_count = summary->count;
            return;
        }

        struct call_run *run =
            next_item(scan->step->arena, &summary->runs, summary->run_count++, sizeof *run);
        *run = (struct call_run){find_call(scan->step, text), count};
        summary->unknown_count -= count;
    }
}

static void read_times(struct scan *scan, struct call_summary *summary)
{
    for (struct span rest = record_word(scan, "times"); rest.size;) {
        struct span pair = span_take_until(&rest, ',');
        uint64_t number;
        int64_t before_ms;

        if (!span_to_number(span_take_until(&pair, ':'), &number))
            return;
        span_take_prefix(&pair, SPAN("-"));
        if (!take_decimal(&pair, &before_ms) || before_ms > summary->last_ms)
            return;

        struct call_time *time = next_item(scan->step->arena, &summary->times,
                                           summary->time_count++ % SAMPLE_LIMIT, sizeof *time);
        *time = (struct call_time){number, summary->last_ms - before_ms};
    }
}

static bool has_transfers(const struct scan *scan, const struct call_summary *summary)
{
    if (record_word(scan, "sends").size || record_word(scan, "recvs").size)
        return true;
    return record_number(scan, "transfers") > 0 || !summary->count;
}

void read_calls(struct scan *scan)
{
    struct process *process = recorded_process(scan);
    struct span pointer = record_word(scan, "comm");
    int64_t at_ms = field_time(scan->entry.fields, "at");
    int64_t turn = record_number(scan, "turn");
    int64_t count = record_number(scan, "count");
    uint64_t address;

    if (count < 0 || at_ms < 0 || !take_hex_after(&pointer, SPAN("0x"), &address))
        return;

    struct call_summary *summary =
        find_summary(scan->step, process, address, turn > 1 ? (uint64_t)turn : 1);
    scan->step->counts_calls = scan->step->connected = true;
    summary->count = (uint64_t)count;
    summary->last_ms = at_ms;
    summary->goes_on = span_equals(record_word(scan, "why"), SPAN("minute"));
    summary->has_transfers |= has_transfers(scan, summary);
    summary->evidence = keep_line_in(scan, &summary->line);
    read_last_calls(scan, summary);
    read_times(scan, summary);
    note_time(scan);
}
