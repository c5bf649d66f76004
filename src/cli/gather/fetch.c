/* One poll loop over a fixed number of slots, each running the command for one node at a time. */
#include "gather.h"

#include "nccld/clock.h"
#include "nccld/fd.h"
#include "nccld/output.h"
#include "nccld/subprocess.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* To end by itself after its answer, and again after SIGTERM, on which srun gives its node back. */
#define GRACE_MS 2000
#define TICK_MS 20

struct slot {
    bool busy;
    struct subprocess child;
    struct receiver receiver;
    int64_t deadline_ms;
    int next_signal;
    bool timed_out;
};

struct fetch {
    const struct gather_plan *plan;
    struct gather_store *store;
    struct gather_outcome *outcome;
    struct slot *slots;
    size_t started, finished;
    bool shows_progress;
    int64_t progress_ms;
};

static volatile sig_atomic_t interruption;

static void note_interruption(int signal)
{
    interruption = signal;
}

static bool start_via(struct subprocess *child, const char *via, struct span node,
                      const char *script)
{
    struct buffer command = {0};
    struct span rest = span_of(via);

    /* The shell outlasts SIGTERM, so that its command gets the whole grace. */
    buffer_append(&command, SPAN("trap : TERM; "));
    for (const char *mark; (mark = span_find(rest, SPAN("{}")));) {
        buffer_printf(&command, "%.*s%.*s", SPAN_ARGS(span_between(rest.data, mark)),
                      SPAN_ARGS(node));
        rest = span_of(mark + 2);
    }
    buffer_printf(&command, "%.*s \"$@\"", SPAN_ARGS(rest));

    const char *const argv[] = {"sh", "-c", buffer_text(&command), "sh", "sh", "-c", script, NULL};
    bool started = subprocess_start(child, argv);
    buffer_free(&command);
    return started;
}

static bool start_srun(struct subprocess *child, const struct gather_plan *plan, struct span name,
                       const struct gather_node *node, const char *script)
{
    const char *argv[20] = {"srun",      "--nodes=1",  "--ntasks=1", "--job-name=nccld-gather",
                            "--chdir=/", "--mpi=none", "--nodelist", name.data};
    const struct job_state *job = node->running;
    size_t count = 8;
    char option[32];

    if (job)
        snprintf(option, sizeof option, "--jobid=%" PRId64, job->id);
    else
        snprintf(option, sizeof option, "--time=%" PRId64, plan->timeout_s / 60 + 1);
    argv[count++] = option;
    if (job) {
        argv[count++] = "--overlap";
    } else if (span_of(node->partition).size) {
        argv[count++] = "--partition";
        argv[count++] = node->partition;
    }
    argv[count++] = "sh";
    argv[count++] = "-c";
    argv[count] = script;

    /* Slurm lets no one but its user start a step in a job, not even root. */
    if (job && job->uid != geteuid())
        return subprocess_start_as(child, argv, (uid_t)job->uid,
                                   (gid_t)job_state_last_attempt(job)->gid);
    return subprocess_start(child, argv);
}

static bool start_command(struct subprocess *child, const struct fetch *fetch, struct span name)
{
    const struct gather_plan *plan = fetch->plan;
    const struct gather_node *node = table_find(&plan->nodes, NAME_KEY(name));
    struct arena arena = {0};

    if (!node)
        node = &plan->other_node;
    const char *script = gather_script(&arena, plan->dir, &node->jobs, fetch->store->step);
    bool started = plan->via ? start_via(child, plan->via, name, script)
                             : start_srun(child, plan, name, node, script);
    arena_free(&arena);
    return started;
}

static void clear_progress(const struct fetch *fetch)
{
    if (fetch->shows_progress)
        fputs("\r\x1b[K", stderr);
}

/* On a terminal it redraws one line; elsewhere it adds one now and then. */
static void show_progress(struct fetch *fetch)
{
    if (clock_steady_ms() - fetch->progress_ms < (fetch->shows_progress ? 100 : 5000))
        return;
    fetch->progress_ms = clock_steady_ms();
    clear_progress(fetch);
    fprintf(stderr, "nccld: %zu of %zu nodes done, %s%s", fetch->finished,
            fetch->store->nodes.names.count, SIZE_TEXT(fetch->store->bytes),
            fetch->shows_progress ? "" : "\n");
}

static void finish(struct fetch *fetch, struct slot *slot)
{
    struct receiver *receiver = &slot->receiver;
    struct buffer *problem = &receiver->problem;

    if (receiver->state < RECEIVER_DONE && !problem->size) {
        bool has_begun = receiver->state != RECEIVER_GREETING;

        if (slot->timed_out)
            buffer_printf(problem, "%s within --timeout %" PRId64 "s",
                          has_begun ? "not finished" : "no answer", fetch->plan->timeout_s);
        else
            buffer_printf(problem, "%s", has_begun ? "its answer was cut short" : "no answer");
        if (slot->child.said.size || !slot->timed_out) {
            buffer_append(problem, SPAN(": "));
            subprocess_explain(&slot->child, problem);
        }
    }
    if (problem->size && !interruption) {
        clear_progress(fetch);
        complain("%s: %s", receiver->node.data, buffer_text(problem));
        host_set_add(&fetch->outcome->failed, receiver->node);
    } else if (!receiver->kept) {
        host_set_add(&fetch->outcome->empty, receiver->node);
    }
    receiver_free(receiver);
    subprocess_free(&slot->child);
    slot->busy = false;
    fetch->finished++;
}

static void start(struct fetch *fetch, struct slot *slot)
{
    struct span node = span_of(fetch->store->nodes.names.items[fetch->started++]);

    *slot = (struct slot){.busy = true,
                          .next_signal = SIGTERM,
                          .deadline_ms = clock_steady_ms() + fetch->plan->timeout_s * 1000};
    receiver_begin(&slot->receiver, fetch->store, node);
    if (start_command(&slot->child, fetch, node))
        return;
    buffer_printf(&slot->receiver.problem, "cannot run %s: %s",
                  fetch->plan->via ? "sh" : "srun (see --via)", strerror(errno));
    finish(fetch, slot);
}

static void read_output(struct slot *slot)
{
    char chunk[65536];
    ssize_t size = read(slot->child.output, chunk, sizeof chunk);

    if (size > 0 && receiver_feed(&slot->receiver, (struct span){chunk, (size_t)size}))
        return;
    fd_close(&slot->child.output);
    if (slot->next_signal == SIGTERM)
        slot->deadline_ms = clock_steady_ms() + GRACE_MS;
}

static void supervise(struct fetch *fetch, struct slot *slot)
{
    bool overdue = clock_steady_ms() >= slot->deadline_ms;
    bool has_ended = slot->child.output < 0 && subprocess_reap(&slot->child);

    /* One that outlives SIGKILL, on a hung file system, is left behind. */
    if (has_ended || (overdue && !slot->next_signal)) {
        finish(fetch, slot);
    } else if (overdue || (interruption && slot->next_signal == SIGTERM)) {
        slot->timed_out |= slot->child.output >= 0;
        subprocess_signal(&slot->child, slot->next_signal);
        fd_close(&slot->child.output);
        slot->next_signal = slot->next_signal == SIGTERM ? SIGKILL : 0;
        slot->deadline_ms = clock_steady_ms() + GRACE_MS;
    }
}

static void run_once(struct fetch *fetch, struct pollfd *ready)
{
    const size_t count = fetch->plan->parallel;

    for (size_t i = 0; i < count; i++) {
        struct slot *slot = &fetch->slots[i];

        if (!slot->busy && fetch->started < fetch->store->nodes.names.count && !interruption)
            start(fetch, slot);
        ready[2 * i] = (struct pollfd){slot->busy ? slot->child.output : -1, POLLIN, 0};
        ready[2 * i + 1] = (struct pollfd){slot->busy ? slot->child.errors : -1, POLLIN, 0};
    }
    poll(ready, 2 * count, TICK_MS);
    for (size_t i = 0; i < count; i++) {
        if (ready[2 * i + 1].revents)
            subprocess_read_errors(&fetch->slots[i].child);
        if (ready[2 * i].revents)
            read_output(&fetch->slots[i]);
        if (fetch->slots[i].busy)
            supervise(fetch, &fetch->slots[i]);
    }
    show_progress(fetch);
}

void gather_fetch(const struct gather_plan *plan, struct gather_store *store,
                  struct gather_outcome *outcome)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    struct pollfd *ready = must(calloc(2 * plan->parallel, sizeof *ready));
    struct fetch fetch = {
        .plan = plan,
        .store = store,
        .outcome = outcome,
        .slots = must(calloc(plan->parallel, sizeof *fetch.slots)),
        .shows_progress = isatty(STDERR_FILENO),
        .progress_ms = clock_steady_ms(),
    };

    /* nohup leaves one ignored. */
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (signal(signals[i], note_interruption) == SIG_IGN)
            signal(signals[i], SIG_IGN);
    while (fetch.finished < (interruption ? fetch.started : store->nodes.names.count))
        run_once(&fetch, ready);
    clear_progress(&fetch);
    free(fetch.slots);
    free(ready);
    if (interruption) {
        signal(interruption, SIG_DFL);
        raise(interruption);
    }
}
