/*
 * nccld verdict: the plugin runs this as a job ends, and copies what it prints to the job's stderr.
 * The options tell what Slurm would, so that a thousand array tasks that fail together ask Slurm
 * nothing. The plugin may be of another release than we are: keep the options' meanings.
 */
#include "analysis/analysis.h"
#include "analysis/report/diagnosis.h"
#include "command.h"
#include "nccld/clock.h"
#include "nccld/fd.h"
#include "nccld/reader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

/* The plugin kills us soon after this. */
#define TIME_LIMIT_S 4
/* The pauses double, so the nodes get a second and a half to close their logs. */
#define FIRST_PAUSE_MS 25
#define LAST_PAUSE_MS 800

struct request {
    const char *job, *label, *status, *start, *restart, *node_count, *component_count;
    const char *nodes, *script_node;
    const char *dir, *own_dir, *outputs[2], *output_starts[2];
    bool waits;
};

static struct buffer late_answer;

static void give_late_answer(int signal)
{
    (void)signal;
    _exit(write(STDOUT_FILENO, late_answer.data, late_answer.size) < 0);
}

static int64_t number_of(const struct command *command, const char *text)
{
    uint64_t number = 0;

    if (text && (!span_to_number(span_of(text), &number) || number > INT64_MAX))
        command_refuse(command, "'%s' is not a number", text);
    return (int64_t)number;
}

static struct job_state *make_state(const struct command *command, const struct request *request,
                                    struct arena *arena)
{
    struct job_state *state = arena_alloc(arena, sizeof *state);
    struct attempt *attempt = arena_alloc(arena, sizeof *attempt);
    int64_t start_ms = number_of(command, request->start);
    int64_t status = number_of(command, request->status);

    *attempt = (struct attempt){
        .state = status ? "FAILED" : "COMPLETED",
        .failed_node = "",
        .exit_code = status,
        .submit_ms = start_ms,
        .start_ms = start_ms,
        .end_ms = clock_wall_ms(),
        .evidence = {"status", 1, request->status},
    };
    *state = (struct job_state){
        .id = number_of(command, request->job),
        .uid = geteuid(),
        .label = request->label ? request->label : request->job,
        .requeue_count = (size_t)number_of(command, request->restart),
        .outputs = {request->outputs[0], request->outputs[1]},
        .output_starts = {number_of(command, request->output_starts[0]),
                          number_of(command, request->output_starts[1])},
    };
    list_add(arena, &state->attempts, attempt);
    return state;
}

static bool is_each_log_ended(const struct target *target)
{
    bool has_ended = true;

    for (size_t i = 0; i < target->count && has_ended; i++) {
        if (target->files[i].name.part != LOG_PART_LIVE)
            continue;
        int fd = open(target->files[i].path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        has_ended = reader_is_ended_log(fd);
        fd_close(&fd);
    }
    return has_ended;
}

/* After scancel, the script is gone while the nodes still end their tasks. */
static void find_logs(struct target *target, const struct ended_job *job, bool waits)
{
    target_add_ended_job(target, job);
    for (int pause_ms = FIRST_PAUSE_MS; waits && pause_ms <= LAST_PAUSE_MS; pause_ms *= 2) {
        if (is_each_log_ended(target))
            return;
        poll(NULL, 0, pause_ms);
        target_free(target);
        target_add_ended_job(target, job);
    }
}

static struct ended_job describe_job(const struct command *command, const struct request *request,
                                     struct operands steps)
{
    struct ended_job job = {
        .id = number_of(command, request->job),
        .component_count = number_of(command, request->component_count),
        .dir = request->own_dir ? request->own_dir : request->dir,
        .nodes = request->nodes,
        .script_node = request->script_node,
    };

    for (size_t i = 0; i < MIN(steps.count, COUNT_OF(job.steps)); i++) {
        uint32_t step = (uint32_t)number_of(command, steps.words[i]);

        if (!ended_job_has_step(&job, step))
            job.steps[job.step_count++] = step;
    }
    return job;
}

/* An allocation's later sruns each get a verdict of their own. */
static const char *say_target(const struct request *request, const struct job_state *state,
                              const struct ended_job *job, struct arena *arena)
{
    if (request->script_node || job->steps[0] == 0)
        return state->label;
    return arena_printf(arena, "%s.%" PRIu32, state->label, job->steps[0]);
}

static void answer(const struct command *command, const struct request *request,
                   struct operands steps)
{
    struct analysis analysis = {.purpose = PURPOSE_VERDICT};
    struct diagnosis diagnosis = {0};
    struct arena *arena = &analysis.states.arena;
    struct job_state *state = make_state(command, request, arena);
    struct ended_job job = describe_job(command, request, steps);
    const struct verdict_context context = {
        .target = say_target(request, state, &job, arena),
        .own_dir = request->own_dir,
        .has_several_nodes = number_of(command, request->node_count) > 1 || job.component_count > 1,
        .went_on = number_of(command, request->status) == 0,
    };

    if (!context.went_on)
        append_late_verdict(&context, &late_answer);
    signal(SIGALRM, give_late_answer);
    alarm(TIME_LIMIT_S);
    /* A directory service may be slow, so it is asked only if need be, and within the limit. */
    const struct passwd *account = strstr(job.dir, "%u") ? getpwuid(geteuid()) : NULL;
    job.user = account ? account->pw_name : "";
    find_logs(&analysis.target, &job, request->waits);
    analysis_tell_job(&analysis, state);
    diagnosis.now_ms = clock_wall_ms();
    diagnose_all(&diagnosis, &analysis);
    alarm(0);
    print_diagnosis_in_brief(&diagnosis, &context);
}

static int run(const struct command *command, int argc, char **argv)
{
    struct request request = {.component_count = "1"};
    const struct command_option options[] = {
        {"job", 0, "ID", "Slurm's own number for the job", &request.job, NULL},
        {"label", 0, "JOB", "the job as its user knows it, such as 42_7", &request.label, NULL},
        {"status", 0, "N", "the exit status of srun or the script", &request.status, NULL},
        {"start", 0, "MS", "when that began, since 1970", &request.start, NULL},
        {"restart", 0, "N", "how often the job was requeued", &request.restart, NULL},
        {"node-count", 0, "N", "how many nodes it had", &request.node_count, NULL},
        {"components", 0, "N", "how many, if it is heterogeneous", &request.component_count, NULL},
        {"nodes", 0, "HOSTS", "which nodes, if that is known", &request.nodes, NULL},
        {"script-node", 0, "NODE", "this node, in a batch job", &request.script_node, NULL},
        OPTION_DIR(&request.dir),
        {"own-dir", 0, "DIR", "the same, if the user chose it", &request.own_dir, NULL},
        {"stdout", 0, "FILE", "the job's output", &request.outputs[0], NULL},
        {"stderr", 0, "FILE", "and its errors", &request.outputs[1], NULL},
        {"stdout-from", 0, "BYTE", "where this run's part begins", &request.output_starts[0], NULL},
        {"stderr-from", 0, "BYTE", "the same for its errors", &request.output_starts[1], NULL},
        {"wait", 0, NULL, "some nodes may still be closing their logs", NULL, &request.waits},
    };
    struct operands steps = command_parse(command, argc, argv, options, COUNT_OF(options));

    if (!request.job || !request.status || !(request.dir || request.own_dir))
        command_refuse(command, "this command is the plugin's. Try 'nccld diagnose JOB'");
    answer(command, &request, steps);
    return EXIT_SUCCESS;
}

const struct command verdict_command = {
    .name = "verdict",
    .operands = "STEP...",
    .description = "Prints the few lines that end a failed job's stderr. The plugin runs it, and\n"
                   "names the steps that did not succeed. People run 'nccld diagnose' instead.\n",
    .examples = "  nccld verdict --job 4242 --status 1 --dir logs --stderr slurm-4242.out 0\n",
    .run = run,
};
