/*
 * nccld gather: copies a job's logs from its nodes.
 *
 *   script.c    what runs on a node
 *   fetch.c     runs it on all of them, by srun or --via
 *   receive.c   checks one node's answer, and writes its files
 */
#include "gather.h"
#include "analysis/sources/slurm/slurm.h"
#include "cli/logs.h"
#include "cli/selection.h"
#include "nccld/hostlist.h"
#include "nccld/output.h"
#include "nccld/path.h"
#include "nccld/value.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Each takes three descriptors, and the usual limit is 1,024. */
#define MOST_PARALLEL 256

struct choices {
    const char *dir, *output, *nodes, *via, *parallel, *timeout, *max_size;
};

static void parse_choices(const struct command *command, const struct choices *choices,
                          struct gather_plan *plan, struct gather_store *store)
{
    const char *problem = host_set_add_list(&store->nodes, span_of(choices->nodes));
    uint64_t parallel;

    if (!span_of(choices->output).size)
        command_refuse(command, "where to? Give -o DIR");
    if (problem || (choices->nodes && !store->nodes.names.count))
        command_refuse(command, "--nodes '%s' is not a host list: %s", choices->nodes,
                       problem ? problem : "it is empty");
    if (choices->via && !strstr(choices->via, "{}"))
        command_refuse(command, "--via needs {} where the node's name goes, as in 'ssh {}'");
    if (!span_to_number(span_trim(span_of(choices->parallel)), &parallel) || !parallel ||
        parallel > MOST_PARALLEL)
        command_refuse(command, "--parallel '%s' is not a number from 1 to %d", choices->parallel,
                       MOST_PARALLEL);
    if (!duration_parse(span_of(choices->timeout), 1, &plan->timeout_s) || !plan->timeout_s)
        command_refuse(command, "--timeout '%s' is not " DURATION_FORMS, choices->timeout);
    if (!value_parse_size(span_of(choices->max_size), &store->max_bytes))
        command_refuse(command, "--max-size '%s' is not a size such as 500M or 20G",
                       choices->max_size);
    if (!store->max_bytes)
        store->max_bytes = UINT64_MAX;
    plan->via = choices->via;
    plan->parallel = (size_t)parallel;
}

/* While one attempt's nodes are added to the plan. */
struct planning {
    struct arena *arena;
    struct gather_plan *plan;
    const char *id;
    const struct job_state *state;
    const struct attempt *attempt;
};

static bool may_run_inside(const struct job_state *state, const struct attempt *attempt)
{
    if (strcmp(attempt->state, "RUNNING") != 0 || attempt->gid < 0 || state->uid < 0)
        return false;
    return state->uid == geteuid() || geteuid() == 0;
}

static bool add_node(struct span name, void *context)
{
    const struct planning *planning = context;
    struct arena *arena = planning->arena;
    struct gather_node *node =
        table_item(arena, &planning->plan->nodes, NAME_KEY(name), sizeof *node);

    list_add_once(arena, &node->jobs, planning->id);
    node->partition = planning->attempt->partition;
    if (may_run_inside(planning->state, planning->attempt))
        node->running = planning->state;
    return true;
}

static const char *add_job(struct arena *arena, int64_t id, struct gather_plan *plan,
                           struct gather_store *store)
{
    const char *text = arena_printf(arena, "%" PRId64, id);

    host_set_add(&store->jobs, span_of(text));
    list_add(arena, &plan->other_node.jobs, text);
    return text;
}

/* Takes the ids of the jobs that `label` stands for, and the nodes of all their attempts. */
static bool ask_slurm(struct job_states *states, const char *label, struct gather_plan *plan,
                      struct gather_store *store)
{
    struct list found = job_states_ask(states, label);
    bool wants_nodes = !store->nodes.names.count;

    FOR_EACH (const struct job_state, state, found) {
        const char *id = add_job(&states->arena, state->id, plan, store);

        FOR_EACH (const struct attempt, attempt, state->attempts) {
            struct planning planning = {&states->arena, plan, id, state, attempt};

            hostlist_expand(span_of(attempt->nodes), add_node, &planning);
            plan->other_node.partition = attempt->partition;
            if (wants_nodes)
                host_set_add_list(&store->nodes, span_of(attempt->nodes));
        }
    }
    return found.count > 0;
}

static _Noreturn void refuse_unknown_job(const char *label, const char *advice)
{
    const char *accounting = slurm_accounting_problem();
    const char *controller = slurm_controller_problem();
    const char *either = accounting ? accounting : controller;

    if (accounting && controller)
        command_fail("Slurm does not know job %s (%s; %s). %s", label, accounting, controller,
                     advice);
    if (either)
        command_fail("Slurm does not know job %s (%s). %s", label, either, advice);
    command_fail("Slurm does not know job %s. %s", label, advice);
}

/* `word` is a valid job, perhaps with a step. */
static void find_jobs(struct job_states *states, const char *word, struct gather_plan *plan,
                      struct gather_store *store)
{
    struct span rest = span_trim(span_of(word));
    const char *label = arena_text(&states->arena, span_take_until(&rest, '.'));
    uint64_t id;

    /* With the nodes and a way to them, Slurm only adds an array's other tasks. */
    if (!store->nodes.names.count || !plan->via)
        slurm_wait_longer();
    if (ask_slurm(states, label, plan, store)) {
        if (!store->nodes.names.count)
            command_fail("Slurm names no node of job %s: it may not have started. Give --nodes",
                         label);
        return;
    }
    if (!span_to_number(span_of(label), &id))
        refuse_unknown_job(label, "Give --nodes, and the job's own numeric id");
    if (!store->nodes.names.count)
        refuse_unknown_job(label, "Give --nodes");
    add_job(&states->arena, (int64_t)id, plan, store);
}

/* A name goes into a shell command, and must not pass for an option either. */
static void check_names(const struct host_set *nodes)
{
    FOR_EACH (const char, name, nodes->names)
        if (name[0] == '-' || name[strspn(name, HOST_NAME_BYTES)])
            command_fail(
                "'%s' is not a node's name: that has only letters, digits, '.', '_' and '-'", name);
}

/* As mkdir -p. */
static int open_output(struct arena *arena, const char *path)
{
    struct span rest = span_of(path);
    int cause = 0;

    for (struct span part; path_take_part(&rest, &part);) {
        const char *prefix = arena_text(arena, span_between(path, part.data + part.size));

        if (mkdir(prefix, 0777) != 0 && errno != EEXIST && !cause)
            cause = errno;
    }
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || faccessat(folder, ".", W_OK, AT_EACCESS) != 0)
        command_fail("cannot write to %s: %s", path, strerror(cause ? cause : errno));
    return folder;
}

static int report(const struct gather_store *store, struct gather_outcome *outcome,
                  const char *output, const char *dir)
{
    size_t files = store->files.names.count;
    size_t nodes = store->nodes.names.count;
    size_t failed = outcome->failed.names.count;
    size_t empty = outcome->empty.names.count;

    print_text_line("%zu file%s (%s) from %zu of %zu node%s in %s", files, plural(files),
                    SIZE_TEXT(store->bytes), nodes - failed - empty, nodes, plural(nodes), output);
    if (empty)
        complain("no log of the job in %s on %s", dir, host_set_fold(&outcome->empty));
    if (failed)
        complain("did not answer in full: %s", host_set_fold(&outcome->failed));
    if (store->write_failed)
        return EXIT_TROUBLE;
    return failed || !files ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run(const struct command *command, int argc, char **argv)
{
    struct choices choices = {.parallel = "32", .timeout = "2m", .max_size = "64G"};
    const struct command_option options[] = {
        {"output", 'o', "DIR", "where to put the logs; it is made if need be", &choices.output,
         NULL},
        {"dir", 'd', "DIR", "where they are on the nodes; by default the out-dir", &choices.dir,
         NULL},
        {"nodes", 'w', "LIST", "the nodes, such as gpu-[1-4]; else Slurm is asked", &choices.nodes,
         NULL},
        {"via", 0, "COMMAND", "reach node {} by this command; by default srun", &choices.via, NULL},
        {"parallel", 'j', "N", "so many nodes at a time; by default 32", &choices.parallel, NULL},
        {"timeout", 't', "TIME", "the limit for each node; by default 2m", &choices.timeout, NULL},
        {"max-size", 0, "SIZE", "the most to take from each node; by default 64G",
         &choices.max_size, NULL},
    };
    struct operands operands = command_parse(command, argc, argv, options, COUNT_OF(options));
    struct gather_plan plan = {0};
    struct gather_store store = {0};
    struct gather_outcome outcome = {0};
    struct job_states states = {0};
    struct target_job job;

    if (operands.count != 1 || !target_parse_job(span_of(operands.words[0]), &job))
        command_refuse(command, "give one job, such as 4242, 4242.0 or 4242_7");
    parse_choices(command, &choices, &plan, &store);
    store.step = job.step;
    plan.dir = logs_absolute_dir(&states.arena, choices.dir);
    find_jobs(&states, operands.words[0], &plan, &store);
    check_names(&store.nodes);
    store.folder = open_output(&states.arena, choices.output);

    if (!plan.via)
        slurm_leave_allocation();
    gather_fetch(&plan, &store, &outcome);
    return report(&store, &outcome, choices.output, plan.dir);
}

const struct command gather_command = {
    .name = "gather",
    .summary = "copy node-local logs here",
    .operands = "JOB[.STEP] -o DIR",
    .description = "Copies a job's logs from its nodes, which need only sh, stat and dd. It\n"
                   "uses srun: inside the job while that runs, and as a small job on each node\n"
                   "afterwards. Exits with 1 if a node did not answer, or if there were no\n"
                   "logs.\n",
    .examples = "  nccld gather 4242 -o logs && nccld diagnose logs\n"
                "  nccld gather 4242 -o logs --via 'ssh {}'\n"
                "  nccld gather 4242 -o logs --nodes 'worker-[0-63]' --via 'kubectl exec {} --'\n",
    .run = run,
};
