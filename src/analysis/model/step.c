/* Finding and making a step's hosts, processes and tasks. */
#include "step.h"

#include "nccld/log_name.h"

struct host *host_new(const struct step *step, struct span name)
{
    struct host *host = arena_alloc(step->arena, sizeof *host);

    host->name = arena_text(step->arena, name);
    host->task_count = -1;
    host->log.start_ms = host->barrier_ms = host->progress_ms = NO_TIME;
    host->log.last_ms = NO_TIME;
    return host;
}

static struct key host_key(const struct step *step, struct span name)
{
    return (struct key){&step->hosts, 0, name};
}

struct host *step_find_host(const struct step *step, struct span name)
{
    return table_find(&step->table, host_key(step, name));
}

struct host *step_host(struct step *step, struct span name)
{
    void **place = table_place(step->arena, &step->table, host_key(step, name));

    if (!*place) {
        *place = host_new(step, name);
        list_add(step->arena, &step->hosts, *place);
        step_add_alias(step, *place, name);
    }
    return *place;
}

struct host *step_nameless_host(struct step *step)
{
    return step_host(step, SPAN(""));
}

static struct key process_key(const struct host *host, int64_t pid)
{
    return (struct key){.scope = &host->processes, .number = (uint64_t)pid};
}

struct process *host_find_process(const struct host *host, int64_t pid)
{
    return table_find(&host->table, process_key(host, pid));
}

struct process *process_new(struct step *step, struct host *host, int64_t pid)
{
    struct process *process = arena_alloc(step->arena, sizeof *process);

    process->host = host;
    process->pid = pid;
    process->rank = -1;
    process->progress_ms = NO_TIME;
    list_add(step->arena, &step->processes, process);
    return process;
}

bool step_has_start(const struct step *step)
{
    return step->has_records && step->header.start_ms >= 0;
}

bool step_ran_nccl(const struct step *step)
{
    FOR_EACH (const struct host, host, step->hosts)
        if (host->processes.count)
            return true;
    return false;
}

bool is_launched_step(int64_t id)
{
    return id >= 0 && id != LOG_STEP_BATCH;
}

bool is_bare_script(const struct step *step)
{
    return step->id == LOG_STEP_BATCH && !step_ran_nccl(step);
}

bool is_part_of_another(const struct step *step)
{
    return step->judged_with && !step_ran_nccl(step);
}

void step_give_task(struct step *step, struct process *process, int64_t number)
{
    if (process->task || number < 0)
        return;
    if (process->host->runs_script)
        return;
    process->task = step_task(step, process->host, number);
    list_add(step->arena, &process->task->processes, process);
}

static bool is_of_other_task(const struct process *process, int64_t task)
{
    if (!process || !process->task)
        return false;
    return task >= 0 && process->task->number != task;
}

struct process *step_process(struct step *step, struct host *host, int64_t pid, int64_t task)
{
    void **place = table_place(step->arena, &host->table, process_key(host, pid));

    /* Tasks in containers of their own can have the same pid. */
    if (is_of_other_task(*place, task)) {
        host->reuses_pids = true;
        place = table_place(step->arena, &host->table,
                            (struct key){.scope = *place, .number = (uint64_t)task});
    }
    if (!*place) {
        *place = process_new(step, host, pid);
        host->logged = true;
        list_add(step->arena, &host->processes, *place);
    }
    step_give_task(step, *place, task);
    return *place;
}

struct task *step_task(struct step *step, struct host *host, int64_t number)
{
    struct key key = {.scope = &host->task_count, .number = (uint64_t)number};
    void **place = table_place(step->arena, &host->table, key);

    if (!*place) {
        *place = ARENA_COPY(step->arena, (struct task){.host = host, .number = number});
        list_add(step->arena, &step->tasks, *place);
    }
    return *place;
}

bool is_in_fleet(const struct host *host)
{
    return has_name(host) && (host->logged || host->listed);
}

bool host_is_over(const struct host *host)
{
    if (host->log.ended)
        return true;
    return host->task_count > 0 && (int64_t)host->log.exit_count >= host->task_count;
}

bool slurm_says(const struct step *step, const char *state)
{
    return span_equals(span_of(step->slurm_state), span_of(state));
}

bool is_known_to_have_succeeded(const struct step *step)
{
    return step->outcome == OUTCOME_SUCCEEDED || slurm_says(step, "COMPLETED");
}

bool lacks_calls(const struct step *step)
{
    bool knows_calls = step->has_calls || step->counts_calls;

    return step->connected && !knows_calls;
}

bool uses_sockets(const struct host *host)
{
    return host->traits[TRAIT_NETWORK].value && host->traits[TRAIT_NETWORK].score == 0;
}

bool is_on_one_node(const struct step *step)
{
    bool lists_one = step->listed_count == 1 && step->fleet_size == 1;

    if (step->spans_nodes)
        return false;
    return step->one_node || lists_one;
}

bool is_on_many_nodes(const struct step *step)
{
    if (step->spans_nodes)
        return true;
    return !step->one_node && step->fleet_size > 1;
}

bool stand_out(const struct step *step, const struct list *processes)
{
    struct list hosts = {0};
    int64_t ranks = 0;

    FOR_EACH (const struct process, process, *processes) {
        ranks += process->rank >= 0;
        if (has_name(process->host))
            list_add_once(step->arena, &hosts, process->host);
    }
    if (ranks > 1 && 2 * ranks > step->rank_count)
        return false;
    /* An excerpt may show only some ranks, and those all alike. */
    if (ranks > 1 && ranks == (int64_t)step->ranks.count)
        return false;
    return !hosts.count || are_few(step, hosts.count);
}

bool are_few(const struct step *step, size_t host_count)
{
    size_t fleet = step->logged_count;

    /* Below INFO a host with nothing to complain of may leave no log. */
    if (step->has_records && step->level < LEVEL_INFO)
        fleet = step->fleet_size;
    return host_count == 1 || 2 * host_count <= fleet;
}
