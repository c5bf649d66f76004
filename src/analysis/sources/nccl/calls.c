/*
 * Reads COLL lines. A communicator keeps one sequence of calls, made by whichever rank is read
 * furthest; each other rank keeps only its count, and the first call in which it differs. Calls are
 * compared by position, since opCount stands still on one node and moves with Send and Recv.
 *
 *     Reduce: opCount 2a ... count 8 datatype 7 op 0 root 0 comm 0x55d0 [nranks=8] stream 0x55e0
 *     \name/                 \_________arguments__________/      \____________tail_____________/
 */
#include "nccl.h"
#include "nccld/call_line.h"

#include <string.h>

/* Past the first, a call is cited by its arguments; past the second, only counted. */
#define CALL_TEXT_BUDGET (24 * 1024 * 1024)
#define CALL_BUDGET (96 * 1024 * 1024)

/* The name as a constant, which has a colon after it. Empty if it is no collective's. */
static struct span find_collective(struct span name)
{
    static const char *const names[] = {
        "AllReduce:", "AllGather:", "ReduceScatter:", "Broadcast:", "Reduce:",
        "AlltoAll:",  "AllToAll:",  "Gather:",        "Scatter:"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strncmp(names[i], name.data, name.size + 1) == 0)
            return (struct span){names[i], name.size};
    return SPAN("");
}

static bool differ_in_op_only(struct span left, struct span right)
{
    struct span left_rest = left;
    struct span right_rest = right;

    if (!take_past(&left_rest, SPAN("op ")) || !take_past(&right_rest, SPAN("op ")) ||
        !span_equals(span_between(left.data, left_rest.data),
                     span_between(right.data, right_rest.data)))
        return false;
    span_take_until(&left_rest, ' ');
    span_take_until(&right_rest, ' ');
    return span_equals(left_rest, right_rest);
}

static bool are_same_call(const struct call *left, const struct call *right)
{
    return span_equals(left->name, right->name) &&
           (span_equals(left->arguments, right->arguments) ||
            differ_in_op_only(left->arguments, right->arguments));
}

/* The name, if the message is a COLL line's. */
static bool take_name(struct span *message, struct span *name)
{
    const char *colon =
        memchr(message->data, ':', span_first(*message, sizeof "ReduceScatter").size);

    if (!colon)
        return false;
    *name = span_between(message->data, colon);
    *message = span_skip(*message, name->size);
    return span_take_prefix(message, SPAN(": opCount "));
}

/* Leaves the tail in `rest`. */
static bool take_arguments(struct span *rest, struct span *arguments)
{
    if (!take_past(rest, SPAN("count ")))
        return false;

    const char *begin = rest->data - strlen("count ");
    if (!take_past(rest, SPAN("comm ")))
        return false;
    *arguments = span_between(begin, rest->data - strlen(" comm "));
    return rest->data - strlen(" comm ") > begin;
}

/* With no line to keep, its arguments stand for that. */
static struct call copy_call(struct arena *arena, const struct call *call)
{
    struct call copy = *call;

    copy.arguments.data = arena_text(arena, call->arguments);
    copy.evidence.text =
        call->evidence.text ? arena_string(arena, call->evidence.text) : copy.arguments.data;
    return copy;
}

/* The communicators whose calls are in the job's scratch memory. */
struct call_store {
    const struct step *step; /* The last that added one. */
    struct list communicators;
};

/* Steps are read one after another, so those before the current one need their calls no more. */
static void forget_calls(struct job *job, struct call_store *store)
{
    FOR_EACH (struct communicator_reading, shared, store->communicators) {
        shared->calls = (struct list){0};
        shared->calls_forgotten = true;
    }
    store->communicators = (struct list){0};
    arena_free(&job->scratch);
}

/* False if there is no room for it. */
static bool remember_call(struct scan *scan, struct communicator_reading *shared, struct call call)
{
    struct job *job = scan->job;
    struct arena *arena = &job->scratch;
    struct call_store *store =
        table_item(&job->arena, &job->table, (struct key){.scope = arena}, sizeof *store);

    if (store->step != scan->step && arena->size >= CALL_TEXT_BUDGET)
        forget_calls(job, store);
    store->step = scan->step;
    if (arena->size >= CALL_BUDGET || shared->calls_forgotten)
        return false;
    if (arena->size >= CALL_TEXT_BUDGET)
        call.evidence.text = NULL;
    if (!shared->calls.count)
        list_add(arena, &store->communicators, shared);

    struct call kept = copy_call(arena, &call);
    LIST_ADD_COPY(arena, &shared->calls, kept);
    return true;
}

/* False if the call was only counted, as the member's later ones will be. */
static bool add_call(struct scan *scan, struct member_reading *reading, struct call call)
{
    struct arena *arena = scan->step->arena;
    const struct list *calls = &reading->shared->calls;
    uint64_t position = reading->member.call_count++;

    call.evidence = reading->member.last_line;
    if (reading->member.differing || position > calls->count)
        return false;
    if (position == calls->count)
        return remember_call(scan, reading->shared, call);
    if (!are_same_call(calls->items[position], &call))
        reading->member.differing =
            ARENA_COPY(arena, (struct differing_call){position, copy_call(arena, &call),
                                                      copy_call(arena, calls->items[position])});
    return true;
}

void repeat_call(struct scan *scan, struct member_reading *reading, uint64_t count)
{
    struct call_line line;

    if (!call_line_parse(span_of(reading->line.text), &line))
        return;
    while (count--)
        if (!add_call(scan, reading,
                      (struct call){reading->member.last_call, .arguments = line.arguments})) {
            reading->member.call_count += count;
            return;
        }
}

static void note_call(struct scan *scan, struct member_reading *reading, struct span name)
{
    reading->member.last_call = name;
    note_progress(scan);
    keep_last_line(scan, reading);
    scan->process->caller = &reading->member;
    scan->nccl.reading->last_call = reading;
    scan->process->in_point_to_point = false;
}

/* A process takes turns among a few communicators. */
static void remember_caller(struct process_reading *process, struct member_reading *reading,
                            struct span tail)
{
    struct member_reading **recent = process->recent_callers;
    size_t at = 0;

    if (tail.size < sizeof reading->tail_opening)
        return;
    while (at + 1 < RECENT_CALLERS && recent[at] != reading)
        at++;
    memmove(recent + 1, recent, at * sizeof(void *));
    recent[0] = reading;
    reading->tail_size = tail.size;
    memcpy(reading->tail_opening, tail.data, sizeof reading->tail_opening);
}

static struct member_reading *recall_caller(const struct process_reading *process,
                                            struct span message)
{
    for (size_t i = 0; i < RECENT_CALLERS && process->recent_callers[i]; i++) {
        struct member_reading *reading = process->recent_callers[i];

        if (message.size > reading->tail_size &&
            memcmp(message.data + message.size - reading->tail_size, reading->tail_opening,
                   sizeof reading->tail_opening) == 0)
            return reading;
    }
    return NULL;
}

bool read_expected_call(struct scan *scan)
{
    struct span message = scan->line.message;
    struct member_reading *reading = recall_caller(scan->nccl.reading, message);

    if (!reading || reading->member.call_count >= reading->shared->calls.count)
        return false;

    const struct call *call = reading->shared->calls.items[reading->member.call_count];
    size_t ending = call->arguments.size + strlen(" comm ") + reading->tail_size;
    /* A kept name has its colon after it. */
    if (message.size <= call->name.size + ending ||
        memcmp(message.data + message.size - ending, call->arguments.data, call->arguments.size) !=
            0 ||
        memcmp(message.data, call->name.data, call->name.size + 1) != 0)
        return false;
    reading->member.call_count++;
    note_call(scan, reading, call->name);
    return true;
}

bool read_call(struct scan *scan)
{
    struct span rest = scan->line.message;
    struct call call = {0};
    uint64_t op_count;
    uint64_t address;
    int64_t size;

    if (!take_name(&rest, &call.name))
        return false;
    scan->step->has_calls = scan->step->connected = true;
    call.name = find_collective(call.name);
    if (!call.name.size) {
        note_progress(scan);
        scan->process->in_point_to_point = true;
        return true;
    }

    bool whole = take_hex(&rest, &op_count) && take_arguments(&rest, &call.arguments);
    struct span tail = rest;
    if (!whole || !take_hex_after(&rest, SPAN("0x"), &address) ||
        !take_decimal_after(&rest, SPAN("[nranks="), &size)) {
        scan->process->host->log.garbled = true;
        return true;
    }

    struct member_reading *reading = find_caller(scan, address, size);
    if (!reading->member.call_count)
        reading->member.first_op_count = op_count;
    remember_caller(scan->nccl.reading, reading, tail);
    note_call(scan, reading, call.name);
    add_call(scan, reading, call);
    return true;
}
