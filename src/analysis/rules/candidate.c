/* Building a candidate. */
#include "candidate.h"

struct candidate *candidate_add(const struct step *step, struct list *found, enum kind kind,
                                enum strength strength, enum severity severity, const char *what)
{
    struct candidate *candidate = arena_alloc(step->arena, sizeof *candidate);

    *candidate = (struct candidate){
        .kind = kind,
        .class = kinds[kind].class,
        .strength = strength,
        .severity = severity,
        .what = what,
        .next = kinds[kind].next,
        .time = NO_MOMENT,
    };
    if (step->has_output && kinds[kind].next_with_output)
        candidate->next = kinds[kind].next_with_output;
    list_add(step->arena, found, candidate);
    return candidate;
}

struct candidate *add_note(const struct step *step, struct list *found, enum kind kind,
                           const char *what)
{
    return candidate_add(step, found, kind, STRENGTH_NONE, SEVERITY_NOTE, what);
}

struct candidate *add_difference(const struct step *step, struct list *found, enum kind kind,
                                 const char *what)
{
    return candidate_add(step, found, kind, STRENGTH_DIFFERENCE, SEVERITY_WARNING, what);
}

void advise_by_signature(struct candidate *candidate, const struct signature *signature)
{
    if (signature->class != CLASS_OF_KIND)
        candidate->class = signature->class;
    if (signature->next)
        candidate->next = signature->next;
}

void add_first_named(const struct step *step, struct list *found, const struct list *candidates)
{
    const struct candidate *chosen = list_first(candidates);

    FOR_EACH (const struct candidate, candidate, *candidates)
        if (candidate->hosts.count && !chosen->hosts.count)
            chosen = candidate;
    if (chosen)
        list_add(step->arena, found, chosen);
}

enum severity failure_severity(const struct step *step)
{
    return step->outcome == OUTCOME_SUCCEEDED ? SEVERITY_WARNING : SEVERITY_ERROR;
}

void suspect_host(const struct step *step, struct candidate *candidate, const struct host *host)
{
    if (has_name(host) && !host->outside)
        list_add_once(step->arena, &candidate->hosts, host);
}

void suspect_task(const struct step *step, struct candidate *candidate, const struct task *task)
{
    suspect_host(step, candidate, task->host);
    list_add_once(step->arena, &candidate->tasks, task);
}

void suspect_process(const struct step *step, struct candidate *candidate,
                     const struct process *process)
{
    suspect_host(step, candidate, process->host);
    if (process->task)
        suspect_task(step, candidate, process->task);
    list_add_once(step->arena, &candidate->processes, process);
}

void suspect_nobody(struct candidate *candidate)
{
    candidate->hosts = candidate->tasks = candidate->processes = (struct list){0};
}

/* Also drops repeats, and the numbers that are unknown. */
static struct list sort_numbers(struct arena *arena, struct list *numbers)
{
    struct list kept = {0};
    int64_t last = -1;

    list_sort_by(numbers, by_number);
    FOR_EACH (const int64_t, number, *numbers) {
        if (*number > last)
            LIST_ADD_COPY(arena, &kept, *number);
        last = *number;
    }
    return kept;
}

struct list suspect_tasks(struct arena *arena, const struct candidate *candidate)
{
    struct list tasks = {0};

    FOR_EACH (const struct task, task, candidate->tasks)
        list_add(arena, &tasks, &task->number);
    return sort_numbers(arena, &tasks);
}

struct list suspect_ranks(struct arena *arena, const struct step *step,
                          const struct candidate *candidate)
{
    struct list ranks = {0};

    FOR_EACH (const struct task, task, candidate->tasks)
        LIST_ADD_COPY(step->arena, &ranks, (int64_t){task_rank(step, task)});
    FOR_EACH (const struct process, process, candidate->processes)
        list_add(step->arena, &ranks, &process->rank);
    return sort_numbers(arena, &ranks);
}

bool is_error(const struct candidate *candidate)
{
    return candidate->severity == SEVERITY_ERROR && !candidate->latent;
}

bool is_fault(const struct candidate *candidate)
{
    return candidate->strength >= STRENGTH_LOCAL_FAULT;
}

bool has_suspect(const struct candidate *candidate)
{
    FOR_EACH (const struct process, process, candidate->processes)
        if (process->rank >= 0)
            return true;
    return candidate->hosts.count > 0;
}

bool share_a_host(const struct candidate *left, const struct candidate *right)
{
    FOR_EACH (const struct host, host, left->hosts)
        if (list_holds(&right->hosts, host))
            return true;
    /* Where hosts are unknown, the same rank is on the same host. */
    FOR_EACH (const struct process, process, left->processes)
        if (list_holds(&right->processes, process))
            return true;
    return false;
}

void cite(struct candidate *candidate, struct evidence evidence)
{
    for (size_t i = 0; i < candidate->evidence_count; i++)
        if (is_same_line(candidate->evidence[i], evidence))
            return;
    if (evidence.text && candidate->evidence_count < EVIDENCE_LIMIT)
        candidate->evidence[candidate->evidence_count++] = evidence;
}

void cite_two_hosts(struct candidate *candidate, const struct list *complaints)
{
    const struct complaint *first = list_first(complaints);

    cite(candidate, first->evidence);
    FOR_EACH (const struct complaint, complaint, *complaints)
        if (complaint->process->host != first->process->host) {
            cite(candidate, complaint->evidence);
            return;
        }
}
