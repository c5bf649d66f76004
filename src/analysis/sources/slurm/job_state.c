/*
 * squeue and scontrol know a job's last attempt, until a few minutes after its end. sacct knows
 * every attempt, but needs accounting, and lags by some seconds. All print a job's name and paths
 * as they are, line ends and all, so a user can make those look like fields. So a job's owner and
 * state are taken only from rows that hold no text of a user's.
 */
#include "slurm.h"

#define SACCT "sacct", "--noheader", "--parsable2", "--allocations", "--jobs"
#define SACCT_ROW "--format=JobIDRaw,JobID,UID,State,Submit,Start,End,Partition,NodeList"
#define SQUEUE "squeue", "--noheader", "--all", "--states=all", squeue_row

static const char squeue_row[] =
    "--Format=JobID:|,JobArrayID:|,UserID:|,State:|,SubmitTime:|,"
    "StartTime:|,EndTime:|,RestartCnt:|,GroupID:|,Partition:|,NodeList:";

/* A requeued job is submitted anew as soon as its nodes have let go of it. */
#define LONGEST_REQUEUE_MS (24 * 3600 * INT64_C(1000))

/* To setresuid, the largest number means "no change". */
static int64_t number_of(struct span text)
{
    uint64_t number;

    return span_to_number(span_trim(text), &number) && number < UINT32_MAX ? (int64_t)number : -1;
}

static int64_t take_time(struct span *row)
{
    int64_t seconds = number_of(span_take_until(row, '|'));

    return seconds < 0 ? NO_TIME : seconds * 1000;
}

static const char *first_word(struct arena *arena, struct span text)
{
    text = span_trim(text);
    return arena_text(arena, span_take_until(&text, ' '));
}

static bool is_in_state(const struct attempt *attempt, const char *const states[])
{
    return span_is_one_of(span_of(attempt->state), states);
}

struct attempt *job_state_last_attempt(const struct job_state *state)
{
    return list_last(&state->attempts);
}

bool job_state_is_final(const struct job_state *state)
{
    return is_in_state(job_state_last_attempt(state),
                       WORDS("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED",
                             "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"));
}

void job_states_add(struct job_states *states, struct job_state *state)
{
    table_set(&states->arena, &states->by_id, NUMBER_KEY(state->id), state);
}

struct job_state *job_states_find(const struct job_states *states, int64_t id)
{
    return table_find(&states->by_id, NUMBER_KEY(id));
}

/* `requeues` is -1 in a row of sacct's. */
static struct attempt *read_attempt(struct arena *arena, struct span row, const char *command,
                                    int64_t *requeues)
{
    struct attempt *attempt = arena_alloc(arena, sizeof *attempt);
    bool is_from_queue = strcmp(command, "squeue") == 0;

    attempt->state = first_word(arena, span_take_until(&row, '|'));
    attempt->submit_ms = take_time(&row);
    attempt->start_ms = take_time(&row);
    attempt->end_ms = take_time(&row);
    *requeues = is_from_queue ? number_of(span_take_until(&row, '|')) : -1;
    attempt->gid = is_from_queue ? number_of(span_take_until(&row, '|')) : -1;
    attempt->partition = first_word(arena, span_take_until(&row, '|'));

    struct span nodes = span_trim(span_take_until(&row, '|'));
    attempt->nodes = span_equals(nodes, SPAN("None assigned")) ? "" : arena_text(arena, nodes);
    attempt->failed_node = first_word(arena, row);
    attempt->evidence = (struct evidence){
        command, 1,
        arena_printf(arena, "State=%s%s%s", attempt->state,
                     attempt->failed_node[0] ? " FailedNode=" : "", attempt->failed_node)};
    /* squeue gives the times that it expects. */
    if (is_in_state(attempt, WORDS("PENDING")))
        attempt->start_ms = NO_TIME;
    if (is_in_state(attempt, WORDS("PENDING", "RUNNING", "SUSPENDED")))
        attempt->end_ms = NO_TIME;
    return attempt;
}

/* Otherwise `next` is of a later job that got the same id. */
static bool was_requeued_as(const struct attempt *last, const struct attempt *next)
{
    if (is_in_state(last, WORDS("CANCELLED", "COMPLETED", "FAILED", "TIMEOUT")))
        return false;
    return last->end_ms != NO_TIME && next->submit_ms < last->end_ms + LONGEST_REQUEUE_MS;
}

static void add_attempt(struct arena *arena, struct job_state *state, struct attempt *attempt)
{
    struct attempt *last = job_state_last_attempt(state);

    if (last && is_in_state(last, WORDS("RESIZING"))) {
        attempt->submit_ms = last->submit_ms;
        attempt->start_ms = last->start_ms;
        state->attempts.count--;
    } else if (last && last->submit_ms == attempt->submit_ms) {
        /* Both commands tell of it. sacct may not yet have all its nodes, but may know its end. */
        const char *nodes = arena_printf(arena, "%s %s", last->nodes, attempt->nodes);

        if (last->end_ms != NO_TIME)
            attempt = last;
        attempt->nodes = nodes;
        state->attempts.count--;
    } else if (last && !was_requeued_as(last, attempt)) {
        state->attempts = (struct list){0};
    }
    list_add(arena, &state->attempts, attempt);
    state->requeue_count = state->attempts.count - 1;
}

static void add_row(struct job_states *states, struct span row, const char *command,
                    struct list *found)
{
    struct arena *arena = &states->arena;
    int64_t id = number_of(span_take_until(&row, '|'));
    const char *label = first_word(arena, span_take_until(&row, '|'));
    int64_t uid = number_of(span_take_until(&row, '|'));
    int64_t requeues;
    struct attempt *attempt = read_attempt(arena, row, command, &requeues);

    if (id < 0 || !attempt->state[0])
        return;

    struct job_state *state = table_item(arena, &states->by_id, NUMBER_KEY(id), sizeof *state);
    if (!list_holds(found, state))
        state->attempts = (struct list){0};
    list_add_once(arena, found, state);
    state->id = id;
    state->label = label;
    state->uid = uid;
    add_attempt(arena, state, attempt);
    if (requeues > (int64_t)state->requeue_count)
        state->requeue_count = (size_t)requeues;
}

void job_states_add_rows(struct job_states *states, struct span rows, const char *command,
                         struct list *found)
{
    while (rows.size)
        add_row(states, span_take_until(&rows, '\n'), command, found);
}

/* squeue answers a question about one component with all of them. */
static struct list keep_component(struct arena *arena, const struct list *found, const char *label)
{
    struct list kept = {0};

    FOR_EACH (const struct job_state, state, *found)
        if (strcmp(state->label, label) == 0)
            list_add(arena, &kept, state);
    return kept;
}

struct list job_states_ask(struct job_states *states, const char *jobs)
{
    struct arena *arena = &states->arena;
    struct list found = {0};
    /* FailedNode came in 23.02. */
    const char *rows =
        slurm_ask(arena, WORDS(SACCT, jobs, "--duplicates", (SACCT_ROW ",FailedNode")));

    if (!rows)
        rows = slurm_ask(arena, WORDS(SACCT, jobs, "--duplicates", SACCT_ROW));
    job_states_add_rows(states, span_of(rows), "sacct", &found);
    rows = slurm_ask(arena, WORDS(SQUEUE, "--jobs", jobs));
    job_states_add_rows(states, span_of(rows), "squeue", &found);
    return strchr(jobs, '+') ? keep_component(arena, &found, jobs) : found;
}

bool job_states_ask_queue(struct job_states *states)
{
    const char *rows = slurm_ask(&states->arena, WORDS(SQUEUE));

    job_states_add_rows(states, span_of(rows), "squeue", &(struct list){0});
    return rows != NULL;
}

/* What follows `key` on its line. Empty if it comes twice, since a job's name can hold anything. */
static struct span find_field(struct span record, struct span key)
{
    const char *found = span_find(record, key);

    if (!found)
        return SPAN("");

    struct span rest = span_from(record, found + key.size);
    if (span_find(rest, key))
        return SPAN("");
    return span_take_until(&rest, '\n');
}

static bool ask_controller(struct arena *arena, struct job_state *state)
{
    struct span record = span_of(slurm_ask(arena, WORDS("scontrol", "show", "job", state->label)));
    struct span node = find_field(find_field(record, SPAN(" JobState=")), SPAN(" FailedNode="));
    if (node.size && node.data[0] != '(')
        job_state_last_attempt(state)->failed_node = first_word(arena, node);
    state->outputs[0] = arena_text(arena, find_field(record, SPAN(" StdOut=")));
    state->outputs[1] = arena_text(arena, find_field(record, SPAN(" StdErr=")));
    return state->outputs[0][0] != '\0';
}

/* The columns for the output came in 24.05. */
static void ask_accounting(struct arena *arena, struct job_state *state)
{
    const char *answer =
        slurm_ask(arena, WORDS(SACCT, state->label, "--format=JobIDRaw,WorkDir,StdOut,StdErr",
                               "--expand-patterns"));

    if (!answer)
        answer = slurm_ask(arena, WORDS(SACCT, state->label, "--format=JobIDRaw,WorkDir"));
    for (struct span rows = span_of(answer); rows.size;) {
        struct span row = span_take_until(&rows, '\n');

        if (number_of(span_take_until(&row, '|')) != state->id)
            continue;
        state->work_dir = arena_text(arena, span_take_until(&row, '|'));
        for (size_t i = 0; i < COUNT_OF(state->outputs); i++) {
            struct span path = span_take_until(&row, '|');

            if (!path.size || path.data[0] == '/')
                state->outputs[i] = arena_text(arena, path);
            else
                state->outputs[i] =
                    arena_printf(arena, "%s/%.*s", state->work_dir, SPAN_ARGS(path));
        }
        return;
    }
}

void job_state_ask_for_output(struct job_states *states, struct job_state *state)
{
    if (!ask_controller(&states->arena, state))
        ask_accounting(&states->arena, state);
}
