/* The plugin's `#nccld` records: the step, its nodes, processes, environments, losses and exits. */
#include "scan.h"

#include "analysis/model/environment.h"
#include "load.h"
#include "nccld/path.h"
#include "nccld/record.h"

#include <string.h>

/* Two for each task of a job with a file for each, up to 8,192 tasks. */
#define MOST_OUTPUTS 16384
/* Far above any real host list. */
#define NODES_LIMIT (16 * 1024 * 1024)

int64_t record_number(const struct scan *scan, const char *key)
{
    return field_number(scan->entry.fields, key);
}

/* For those that are added, shifted or multiplied, where a forged one must not overflow. */
static int64_t record_small_number(const struct scan *scan, const char *key)
{
    int64_t number = record_number(scan, key);

    return number <= INT32_MAX ? number : -1;
}

struct span record_word(const struct scan *scan, const char *key)
{
    return field_word(scan->entry.fields, key);
}

int64_t record_time(const struct scan *scan)
{
    return field_time(scan->entry.fields, "time");
}

struct evidence keep_line(const struct scan *scan, struct step *step)
{
    return (struct evidence){scan->file, scan->entry.number,
                             arena_text(step->arena, scan_text(scan))};
}

/* The `step` record begins the host list, and `nodes` records go on with it. */
static void read_nodes(struct scan *scan)
{
    if (scan->log_step && scan->nodes.size < NODES_LIMIT)
        buffer_append(&scan->nodes, field_text(scan->entry.fields, "nodes"));
}

/* A log may be cut within its list, so the longest that we see is the whole. */
void keep_node_list(struct scan *scan)
{
    struct step *step = scan->log_step;

    if (scan->nodes.size) {
        /* The components of a heterogeneous step each have their own. */
        struct key key = {.scope = &step->node_lists, .number = (uint64_t)scan->component};
        struct span *list = table_item(step->arena, &step->table, key, sizeof *list);

        if (!list->size)
            list_add(step->arena, &step->node_lists, list);
        if (scan->nodes.size > list->size)
            *list = span_of(arena_text(step->arena, buffer_span(&scan->nodes)));
    }
    buffer_free(&scan->nodes);
}

static void begin_log(struct scan *scan, int64_t start_ms)
{
    struct span fields = scan->entry.fields;
    struct host *host = scan->host;

    host->node = host->name;
    if (field_text(fields, "host").size)
        host->name = arena_text(scan->step->arena, field_text(fields, "host"));
    host->task_count = record_small_number(scan, "node_tasks");
    host->log.start_ms = start_ms >= 0 ? start_ms : record_time(scan);
    host->log.uptime_s = record_small_number(scan, "uptime");
    host->log.header = scan_evidence(scan);
    host->log.has_records = host->log.exists = host->logged = true;
    step_add_alias(scan->step, host, span_of(host->name));
}

static void read_header(struct scan *scan)
{
    struct span fields = scan->entry.fields;
    struct step *step = scan->step;

    step->has_records = scan->job->has_records = true;
    step->level = level_parse(field_word(fields, "level"));
    step->uses_conf_file = span_equals(field_word(fields, "configured"), SPAN("conf"));
    step->header = (struct step_header){
        .array_job = field_number(fields, "array_job"),
        .array_task = field_number(fields, "array_task"),
        .het_job = field_number(fields, "het_job"),
        .het_offset = field_number(fields, "het_offset"),
        .uid = field_number(fields, "uid"),
        .task_count = record_small_number(scan, "tasks"),
        .start_ms = scan->host->log.start_ms,
    };
    step->header.user = arena_text(step->arena, field_text(fields, "user"));
    step->header.name = arena_text(step->arena, field_text(fields, "name"));
}

static void read_step(struct scan *scan)
{
    struct span fields = scan->entry.fields;
    struct span node = field_text(fields, "node");

    if (!node.size)
        node = field_text(fields, "host");
    keep_node_list(scan);
    scan->step = scan->log_step = runs_find_step(scan->job, fields, node);
    scan->host = scan->log_host = step_host(scan->step, node);
    if (!scan->host->log.has_records)
        begin_log(scan, field_time(fields, "start"));
    if (!scan->step->has_records)
        read_header(scan);
    read_nodes(scan);

    scan->component = field_number(fields, "job");
    scan->joins = false; /* It is a log after all, under another name. */
    scan->follows_processes = scan->step->id == LOG_STEP_BATCH && scan->depth == READ_ALL;
    scan->from_time[0] = '\0';
    scan->from_ms = NO_TIME;
    memset(&scan->nccl, 0, sizeof scan->nccl);
}

/* The script may go on long after the step, so its host is never waited for. */
static struct host *join_step(struct step *step, const struct host *batch_host)
{
    struct host *host = step_host(step, span_of(batch_host->node));

    host->name = arena_text(step->arena, span_of(batch_host->name));
    host->node = arena_string(step->arena, batch_host->node);
    host->log.header = batch_host->log.header;
    host->log.lossy |= batch_host->log.lossy;
    host->log.has_records = host->log.exists = host->listed = host->runs_script = true;
    host->log.ended = true;
    step->has_script_ranks = true;
    return host;
}

/* Moves to the step of which this process of the batch script is a rank. */
static void follow_process(struct scan *scan, int64_t pid)
{
    struct step *batch = scan->log_step;
    void **place = table_place(batch->arena, &batch->table,
                               (struct key){.scope = scan->log_host, .number = (uint64_t)pid});

    if (!*place) {
        int64_t time_ms = scan->entry.kind.size ? record_time(scan) : scan_time(scan);
        struct step *launched = job_find_launched_step(scan->job, batch, scan->log_host, time_ms);

        *place = launched ? launched : batch;
        if (launched) {
            join_step(launched, scan->log_host);
            batch->judged_with = launched;
        }
    }
    scan->step = *place;
    scan->host = step_host(scan->step, span_of(scan->log_host->node));
}

struct process *records_process(struct scan *scan, int64_t pid, int64_t task)
{
    if (scan->follows_processes)
        follow_process(scan, pid);
    if (task > INT32_MAX)
        task = -1;
    return step_process(scan->step, scan->host, pid, task);
}

struct process *recorded_process(struct scan *scan)
{
    return records_process(scan, record_number(scan, "pid"), record_number(scan, "task"));
}

static void read_proc(struct scan *scan)
{
    int64_t rank = record_number(scan, "rank");

    recorded_process(scan)->rank = rank <= INT32_MAX ? rank : -1;
}

static void read_env(struct scan *scan)
{
    if (scan->depth == READ_ENDINGS)
        return;
    struct process *process = recorded_process(scan);
    struct span fields = scan->entry.fields;
    enum env_source source = ENV_PROCESS;
    struct span name;
    struct span value;

    while (record_next_field(&fields, &name, &value)) {
        if (span_equals(name, SPAN("source")))
            source = ENV_TASK;
        /* The record's own keys are in lower case. */
        if (!name.size || name.data[0] < 'A' || name.data[0] > 'Z')
            continue;

        struct assignment *assignment = step_assign(scan->step, process, source, name, value);
        if (assignment)
            assignment->evidence = scan_evidence(scan);
    }
    if (!process->env_line.text)
        process->env_line = scan_evidence(scan);
    process->env_sources |= source;
    process->host->log.has_env_records = true;
}

static void add_output_start(struct scan *scan, struct span key, int64_t size)
{
    struct arena *arena = &scan->job->arena;
    void **start = table_place(scan->step->arena, &scan->step->output_starts, NAME_KEY(key));

    if (*start)
        return;
    *start = ARENA_COPY(arena, size);
    list_add(arena,
             table_item(arena, &scan->job->output_starts, NAME_KEY(key), sizeof(struct list)),
             *start);
}

/* A folder such as run2 is named so by chance, unlike 2 or run_2. */
static bool is_named_by(struct span path, int64_t number)
{
    struct span folder;
    struct parts parts;

    if (holds_number(path_split(path, &folder), number))
        return true;
    while (pattern_takes("^.*?[/_-](?<number>\\d{1,10})(?=/)", &folder, &parts))
        if (part_number(&parts, "number", -1) == number)
            return true;
    return false;
}

/* For a path that Slurm made. Only %a and %j tell the tasks of an array apart. */
static bool is_of_whole_array(const struct step *step, struct span path)
{
    if (step->header.array_task < 0 || is_named_by(path, step->header.array_task))
        return false;
    return !is_named_by(path, step->job);
}

static void read_output(struct scan *scan)
{
    struct job *job = scan->job;
    int64_t start = record_number(scan, "from");
    struct span path = field_text(scan->entry.fields, "path");
    struct span folder;

    if (!path.size || job->outputs.count == MOST_OUTPUTS)
        return;
    if (start >= 0) {
        add_output_start(scan, path, start);
        add_output_start(scan, path_split(path, &folder), start);
    }
    if (record_word(scan, "own").size) {
        scan->step->shares_array_output |= is_of_whole_array(scan->step, path);
        start = -1;
    }
    if (!scan->source->ours)
        return;

    struct recorded_output *output =
        table_item(&job->arena, &job->table, (struct key){&job->outputs, 0, path}, sizeof *output);
    if (!output->path) {
        *output = (struct recorded_output){arena_text(&job->arena, path),
                                           reader_owner(scan->reader), start};
        list_add(&job->arena, &job->outputs, output);
    }
    output->start = MIN(output->start, start);
}

static void read_repeat(struct scan *scan)
{
    int64_t count = record_number(scan, "count");

    if (count > 0)
        repeat_nccl_line(scan, recorded_process(scan), (uint64_t)count);
}

static void read_drop(struct scan *scan)
{
    struct host_log *log = &scan->host->log;
    struct span to = record_word(scan, "to");
    uint64_t bytes = (uint64_t)MAX(record_number(scan, "bytes"), 0);

    if (!span_is_one_of(to, WORDS("file", "all", "")))
        return;
    log->lossy = true;
    /* Each record for the size cap gives the total so far. */
    if (span_equals(record_word(scan, "reason"), SPAN("max-size")))
        log->capped_bytes = MAX(log->capped_bytes, bytes);
    else
        log->dropped_bytes += bytes;
}

struct ending *recorded_ending(const struct scan *scan, struct step *step, struct host *host)
{
    int64_t code = record_number(scan, "code");
    int64_t signal = record_number(scan, "signal");
    struct moment time = {record_time(scan), host};

    host->log.last_ms = MAX(host->log.last_ms, time.ms);
    if (code < 0 && signal <= 0)
        return NULL;
    return ending_new(step, signal > 0 ? -signal : code, time, keep_line(scan, step));
}

static void end_task(struct scan *scan, struct step *step, struct host *host)
{
    int64_t number = record_small_number(scan, "task");
    struct ending *ending = recorded_ending(scan, step, host);

    if (number < 0 || !ending)
        return;

    struct task *task = step_task(step, host, number);
    if (task->ending)
        return;
    task->ending = ending;
    task->is_script = step->id == LOG_STEP_BATCH || host->runs_script;
    host->log.exit_count++;
}

static void read_exit(struct scan *scan)
{
    end_task(scan, scan->step, scan->host);
    /* mpirun's daemons always exit with 0, so the script's status is their step's too. */
    if (scan->follows_processes)
        end_task(scan, scan->log_step, scan->log_host);
}

static void read_end(struct scan *scan)
{
    if (scan->follows_processes) {
        scan->step = scan->log_step;
        scan->host = scan->log_host;
    }
    scan->host->log.ended = true;
    scan->step->end_ms = MAX(scan->step->end_ms, record_time(scan));
}

/* Most follow the last one within the same second, which saves parsing the date. */
static void read_from(struct scan *scan)
{
    const size_t whole_seconds = sizeof "time=2026-03-01T04:00:37." - 1;
    struct span fields = scan->entry.fields;
    uint64_t ms;

    if (fields.size < FROM_TIME_SIZE) {
        scan->from_time[0] = '\0';
        scan->from_ms = NO_TIME;
        return;
    }
    if (scan->from_ms != NO_TIME && memcmp(scan->from_time, fields.data, whole_seconds) == 0 &&
        fields.data[0] == 't' && fields.data[whole_seconds - 1] == '.' &&
        span_to_number((struct span){fields.data + whole_seconds, 3}, &ms))
        scan->from_ms += (int64_t)ms - scan->from_ms % 1000;
    else
        scan->from_ms = NO_TIME;
    memcpy(scan->from_time, fields.data, FROM_TIME_SIZE);
}

void read_record(struct scan *scan)
{
    static const struct {
        struct span kind;
        record_reader *read;
    } readers[] = {
        {SPAN_INIT("nodes"), read_nodes},
        {SPAN_INIT("proc"), read_proc},
        {SPAN_INIT("env"), read_env},
        {SPAN_INIT("repeat"), read_repeat},
        {SPAN_INIT("drop"), read_drop},
        {SPAN_INIT("exit"), read_exit},
        {SPAN_INIT("end"), read_end},
        {SPAN_INIT("output"), read_output},
        {SPAN_INIT("gone"), read_gone},
        {SPAN_INIT("stuck"), read_stuck},
        {SPAN_INIT("unstuck"), read_unstuck},
        {SPAN_INIT("idle"), read_idle},
        {SPAN_INIT("busy"), read_busy},
        {SPAN_INIT("wrote"), read_wrote},
        {SPAN_INIT("suspended"), read_suspended},
        {SPAN_INIT("resources"), read_resources},
        {SPAN_INIT("calls"), read_calls},
        {SPAN_INIT("kernel"), read_kernel},
        {SPAN_INIT("port"), read_port},
        {SPAN_INIT("cut"), read_cut},
    };
    struct span kind = scan->entry.kind;

    if (span_equals(kind, SPAN("from"))) {
        read_from(scan);
        return;
    }
    /* `code=14` may be the start of `code=143`. An `end` says enough by being there. */
    if (scan->entry.cut && !span_equals(kind, SPAN("end")))
        return;
    if (span_equals(kind, SPAN("step"))) {
        read_step(scan);
        return;
    }
    scan_enter_step(scan);
    if (!scan->host) {
        scan->step->thinned |= span_is_one_of(kind, WORDS("drop", "repeat"));
        return;
    }
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (span_equals(kind, readers[i].kind))
            readers[i].read(scan);
}
