/*
 * The reports of torchrun, mpirun, MPICH's mpiexec and JAX that take several lines. One line names
 * a worker, and the next tells how it ended. Two nodes' reports may be mixed line by line, so only
 * lines that touch are joined.
 */
#include "source.h"

#include <signal.h>

static bool continues_block(const struct scan *scan)
{
    return scan->states.block_line && scan->position == scan->states.block_line + 1;
}

static void keep_worker(struct scan *scan, struct subject known)
{
    struct source_states *states = &scan->states;
    struct subject worker = read_subject(scan, known);

    worker.host = span_first(worker.host, sizeof states->worker_host);
    worker.host.data = memmove(states->worker_host, worker.host.data, worker.host.size);
    states->worker = worker;
    states->block_line = scan->position;
}

/* Python gives the end by a signal as its negative number. */
static void add_exit(struct scan *scan, struct subject worker, int64_t status)
{
    if (status < 0)
        scan_add_event(scan, (struct event){EVENT_WORKER_EXIT, worker, .signal = -status});
    if (status > 0)
        scan_add_event(scan, (struct event){EVENT_WORKER_EXIT, worker, .code = status});
}

/* A block of torchrun's report has the lines `time`, `host`, `rank` and `exitcode`. */
static void read_block_time(struct scan *scan)
{
    const uint64_t longest_block = 12;
    struct source_states *states = &scan->states;
    const struct parts *parts = &scan->parts;
    int64_t minutes = 60 * part_number(parts, "hour", 0) + part_number(parts, "minute", 0);
    bool begins_report = !states->time_line || scan->position > states->time_line + longest_block;

    states->block_s = 60 * minutes + part_number(parts, "second", 0);
    if (begins_report || states->block_s < states->earliest_block_s)
        states->earliest_block_s = states->block_s;
    states->time_line = scan->position;
}

static void read_block_host(struct scan *scan)
{
    keep_worker(scan, scan_worker(scan));
}

static void read_block_rank(struct scan *scan)
{
    keep_worker(scan, continues_block(scan) ? scan->states.worker : nobody);
}

static void read_block_exit(struct scan *scan)
{
    const int64_t grace_s = 30;
    struct subject worker =
        read_subject(scan, continues_block(scan) ? scan->states.worker : scan_worker(scan));
    int64_t status = part_number(&scan->parts, "code", 0);

    scan->states.block_line = 0;
    /* After the first failure, torchrun gives the other workers that long and then kills them. */
    if (status == -SIGKILL && scan->states.block_s - scan->states.earliest_block_s >= grace_s)
        scan_add_event(scan, (struct event){EVENT_FORCED_KILL, .subject = worker});
    add_exit(scan, worker, status);
}

static void read_mpi_name(struct scan *scan)
{
    keep_worker(scan, nobody);
}

static void read_mpi_code(struct scan *scan)
{
    if (continues_block(scan))
        add_exit(scan, scan->states.worker, part_number(&scan->parts, "code", 0));
}

/* mpiexec kills the other ranks, and reports them in the same words. */
static void read_mpi_signal(struct scan *scan)
{
    int64_t signal = part_number(&scan->parts, "signal", 0);

    if (continues_block(scan))
        add_exit(scan, signal == SIGKILL ? nobody : scan->states.worker, -signal);
}

/* On the lines that follow, JAX lists the tasks that died or that missed a barrier. */
static void read_jax_heading(struct scan *scan)
{
    scan->states.jax_have_died = part_text(&scan->parts, "died").size > 0;
    scan->states.jax_line = scan->position;
    scan->claimed = scan->is_quotable = true;
}

static void read_jax_task(struct scan *scan)
{
    struct source_states *states = &scan->states;

    if (!states->jax_line || scan->position > states->jax_line + 1)
        return;
    states->jax_line = scan->position;
    scan_add_event(scan, (struct event){states->jax_have_died ? EVENT_UNRESPONSIVE : EVENT_BEHIND,
                                        .subject = read_subject(scan, nobody)});
}

/* clang-format off */
static const struct message messages[] = {
    {PHRASE("time      : ") "[^_]*_" NUMBER("hour") ":" NUMBER("minute") ":" NUMBER("second"),
     .read = read_block_time},
    {PHRASE("host      : ") HOST, .read = read_block_host},
    {PHRASE("rank      : ") NUMBER("rank") "(?: \\(local_rank: " NUMBER("local_rank") ")?",
     .read = read_block_rank},
    {PHRASE("exitcode  : ") SIGNED("code") "(?:.*?pid: " NUMBER("pid") ")?", .read = read_block_exit},

    /* `[[17442,1],3]`, or `[prterun-node1-812@1,3]` from Open MPI 5 on. */
    {PHRASE("Process name: [") ".*," NUMBER("rank"), .read = read_mpi_name},
    /* Another communicator has other numbers. */
    {PHRASE("MPI_ABORT was invoked on ") "(?:rank " NUMBER("rank") ".*MPI_COMM_WORLD)?",
     .read = read_mpi_name},
    /* Only Intel's mpiexec gives the rank. */
    {"(?:RANK " NUMBER("rank") " )?PID " NUMBER("pid") PHRASE(" RUNNING AT ") HOST, .read = read_mpi_name},
    {PHRASE("Exit code: ") "\\D*" NUMBER("code"), .read = read_mpi_code},
    {PHRASE("with errorcode ") "\\D*" NUMBER("code"), .read = read_mpi_code},
    {PHRASE("EXIT CODE: ") "\\D*" NUMBER("code"), .read = read_mpi_code},
    {PHRASE("KILLED BY SIGNAL: ") NUMBER("signal"), .read = read_mpi_signal},

    {"(?<died>" PHRASE("stopped sending heartbeats") ")", .read = read_jax_heading},
    {PHRASE("imed out task names:"), .read = read_jax_heading},
    {PHRASE("/job:jax_worker/") ".*?task:" NUMBER("rank"), .read = read_jax_task},
};
/* clang-format on */

const struct source launcher_source = {messages, COUNT_OF(messages), NULL};
