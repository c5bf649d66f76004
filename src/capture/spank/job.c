/* Reads the step's identity from Slurm, and describes it for the log. */
#include "job.h"

#include "nccld/clock.h"
#include "nccld/record.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    NAME_ROOM = 256,
    NODES_PER_RECORD = 900
};

char *const *job_environment(spank_t spank)
{
    char **environment = NULL;

    spank_get_item(spank, S_JOB_ENV, &environment);
    return environment;
}

const char *job_getenv(spank_t spank, const char *name)
{
    size_t size = strlen(name);

    for (char *const *entry = job_environment(spank); entry && *entry; entry++)
        if (strncmp(*entry, name, size) == 0 && (*entry)[size] == '=')
            return *entry + size + 1;
    return NULL;
}

/* These names become parts of paths. */
static bool copy_name(const char *name, char *out, size_t capacity)
{
    return name && name[0] && name[0] != '.' && !strchr(name, '/') &&
           span_copy(span_of(name), out, capacity);
}

bool job_read(spank_t spank, struct job *job)
{
    gid_t *groups = NULL;
    int group_count = 0;

    if (spank_get_item(spank, S_JOB_UID, &job->owner.uid) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_GID, &job->owner.gid) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_SUPPLEMENTARY_GIDS, &groups, &group_count) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_ID, &job->id) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_STEPID, &job->step) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_NODEID, &job->node_index) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &job->node_tasks) != ESPANK_SUCCESS)
        return false;
    if (spank_get_item(spank, S_JOB_NNODES, &job->node_count) != ESPANK_SUCCESS || !job->node_count)
        job->node_count = 1;
    job->owner.groups = groups;
    job->owner.group_count = groups && group_count > 0 ? (size_t)group_count : 0;
    snprintf(job->id_text, sizeof job->id_text, "%" PRIu32, job->id);
    log_step_format(job->step, job->step_text);
    return true;
}

void job_read_names(struct job *job)
{
    char host[sizeof job->host] = "";

    gethostname(host, sizeof host - 1);
    host[strcspn(host, ".")] = '\0';
    if (!copy_name(host, job->host, sizeof job->host))
        snprintf(job->host, sizeof job->host, "localhost");
    /* slurmstepd's own variable. The job's is the user's to set, and may name another node. */
    if (!copy_name(getenv("SLURMD_NODENAME"), job->node, sizeof job->node))
        memcpy(job->node, job->host, sizeof job->node);
}

bool job_set_user_name(struct job *job, const char *name)
{
    return copy_name(name, job->user, sizeof job->user);
}

bool job_is_script(const struct job *job)
{
    return job->step == LOG_STEP_BATCH || job->step == LOG_STEP_INTERACTIVE;
}

static uint32_t number_item(spank_t spank, spank_item_t item)
{
    uint32_t value = 0;

    spank_get_item(spank, item, &value);
    return value;
}

/* Slurm fills the item in for batch steps only. */
static uint64_t restart_count(spank_t spank)
{
    uint64_t count = number_item(spank, S_SLURM_RESTART_COUNT);

    if (!count)
        span_to_number(span_of(job_getenv(spank, "SLURM_RESTART_COUNT")), &count);
    return count;
}

static void add_array_identity(spank_t spank, struct record *record)
{
    const uint32_t no_value = UINT32_C(0xfffffffe);
    uint32_t array = number_item(spank, S_JOB_ARRAY_ID);
    uint32_t task = number_item(spank, S_JOB_ARRAY_TASK_ID);

    if (!array || task >= no_value)
        return;
    record_add_number(record, SPAN("array_job"), array);
    record_add_number(record, SPAN("array_task"), task);
}

/* Slurm spells these in two ways, by release and by command. */
static struct span component_variable(spank_t spank, const char *stem, unsigned offset)
{
    char name[64];

    snprintf(name, sizeof name, "%s_HET_GROUP_%u", stem, offset);
    if (!job_getenv(spank, name))
        snprintf(name, sizeof name, "%s_PACK_GROUP_%u", stem, offset);
    return span_of(job_getenv(spank, name));
}

/* SPANK has no item for this, but the job's variables list each component's id. */
static bool find_component(spank_t spank, const struct job *job, uint64_t *leader, unsigned *offset)
{
    uint64_t id;

    for (*offset = 0; span_to_number(component_variable(spank, "SLURM_JOB_ID", *offset), &id);
         ++*offset) {
        if (*offset == 0)
            *leader = id;
        if (id == job->id)
            return true;
    }
    return false;
}

static void add_het_identity(spank_t spank, const struct job *job, struct record *record)
{
    uint64_t leader;
    unsigned offset;

    if (!find_component(spank, job, &leader, &offset))
        return;
    record_add_number(record, SPAN("het_job"), leader);
    record_add_number(record, SPAN("het_offset"), offset);
}

/* The nodes that write a log of this job and step. Each component has a job id of its own. */
static struct span step_nodes(spank_t spank, const struct job *job)
{
    uint64_t leader;
    uint64_t all_tasks;
    unsigned offset;

    if (job_is_script(job))
        return span_of(job->node);
    if (find_component(spank, job, &leader, &offset) &&
        span_to_number(span_of(job_getenv(spank, "SLURM_STEP_NUM_TASKS")), &all_tasks) &&
        all_tasks > number_item(spank, S_JOB_TOTAL_TASK_COUNT))
        return component_variable(spank, "SLURM_JOB_NODELIST", offset);
    return span_of(job_getenv(spank, "SLURM_STEP_NODELIST"));
}

void job_append_header(spank_t spank, const struct job *job, const struct settings *settings,
                       struct buffer *out)
{
    struct span nodes = step_nodes(spank, job);
    int64_t now = clock_wall_ms();
    char start[CLOCK_TEXT_SIZE];
    struct record record;

    clock_format(now, start);
    record_begin(&record, "step", now);

    size_t skipped = record.size;
    record_add_number(&record, SPAN("format"), RECORD_FORMAT);
    record_add(&record, SPAN("host"), span_of(job->host));
    record_add(&record, SPAN("node"), span_of(job->node));
    record_add_number(&record, SPAN("job"), job->id);
    record_add(&record, SPAN("step"), span_of(job->step_text));
    record_add_cut(&record, SPAN("user"), span_of(job->user), NAME_ROOM);
    record_add_number(&record, SPAN("uid"), job->owner.uid);
    record_add_number(&record, SPAN("tasks"),
                      job_is_script(job) ? 1 : number_item(spank, S_JOB_TOTAL_TASK_COUNT));
    record_add_number(&record, SPAN("node_tasks"), job->node_tasks);
    record_add(&record, SPAN("level"), span_of(level_name(settings->log_level)));
    record_add_number(&record, SPAN("restart"), restart_count(spank));
    record_add(&record, SPAN("start"), span_of(start));
    record_add_number(&record, SPAN("uptime"), (uint64_t)clock_steady_ms() / 1000);
    add_array_identity(spank, &record);
    add_het_identity(spank, job, &record);
    record_add_cut(&record, SPAN("name"), span_of(job_getenv(spank, "SLURM_JOB_NAME")), NAME_ROOM);
    do {
        record_add(&record, SPAN("nodes"), span_first(nodes, NODES_PER_RECORD));
        buffer_append(out, span_skip(record_end(&record), skipped));
        nodes = span_skip(nodes, NODES_PER_RECORD);
        record_begin(&record, "nodes", now);
        skipped = 0;
    } while (nodes.size);
}
