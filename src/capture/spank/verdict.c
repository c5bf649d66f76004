/*
 * An srun outside a batch job asks nccld as it exits. In a batch job, slurmstepd asks once, after
 * the script and all that it started are gone, because scancel and the time limit kill srun before
 * its exit handler runs. There each srun only leaves notes in memory that it shares with
 * slurmstepd: which steps began, and which of them did not succeed. So a job that succeeds never
 * runs nccld, and for one that fails nccld needs to ask Slurm nothing.
 *
 * The notes are the user's to write. Root only copies them, and they become arguments of a program
 * that runs as that user.
 */
#include "verdict.h"

#include "debug.h"
#include "verdict_run.h"

#include "nccld/clock.h"
#include "nccld/path.h"
#include "nccld/process.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

/* JOB:SEGMENT, in a batch job's environment. */
#define NOTES_VARIABLE "SNCCLD_BATCH_NOTES"
/* The first failure tells most, and the last step is noted apart. */
#define STEPS_NOTED 16
#define NO_STEP UINT32_MAX

struct notes {
    uint32_t job;
    bool is_captured; /* The script is, or one of its steps. */
    bool has_own_dir; /* `out_dir` is not the site's. */
    _Atomic uint32_t running_count;
    uint32_t last_step;
    _Atomic uint32_t open_steps[STEPS_NOTED];   /* Those whose srun has not exited. */
    _Atomic uint32_t failed_steps[STEPS_NOTED]; /* Those whose srun exited with an error. */
    char out_dir[PATH_MAX];
    char outputs[2][PATH_MAX];
    int64_t earlier_sizes[2]; /* What others had written to the outputs before. */
};

static struct {
    struct notes *notes; /* NULL if no verdict is wanted. */
    int64_t start_ms;
    uint32_t node_count;

    /* In srun. */
    bool is_in_script;
    int segment;
    uint32_t script_job;
    pid_t pid;
    uint32_t step;

    /* In slurmstepd. */
    const struct job *job;
    const struct settings *settings;
    struct confinement *confinement;
    bool has_script_exited;
    int script_status;
} verdict;

static void clear_notes(struct notes *notes, uint32_t job)
{
    notes->job = job;
    notes->last_step = NO_STEP;
    for (size_t i = 0; i < STEPS_NOTED; i++) {
        notes->open_steps[i] = NO_STEP;
        notes->failed_steps[i] = NO_STEP;
    }
}

static bool has_failed_step(const struct notes *notes)
{
    return notes->failed_steps[0] != NO_STEP;
}

/* A relative out-dir starts from the working directory. */
static void note_out_dir(struct notes *notes, const struct settings *settings)
{
    struct buffer dir = {0};
    char here[PATH_MAX];

    if (settings->out_dir[0] != '/' && getcwd(here, sizeof here)) {
        path_escape(span_of(here), &dir);
        buffer_append(&dir, SPAN("/"));
    }
    buffer_append(&dir, span_of(settings->out_dir));
    span_copy(buffer_span(&dir), notes->out_dir, sizeof notes->out_dir);
    notes->has_own_dir = settings->origin[SETTING_OUT_DIR] > ORIGIN_PLUGSTACK;
    buffer_free(&dir);
}

static void note_outputs(struct notes *notes)
{
    for (int i = 0; i < 2; i++) {
        int fd = STDOUT_FILENO + i;

        if (!process_own_file(fd, notes->outputs[i]).size)
            notes->outputs[i][0] = '\0';
        notes->earlier_sizes[i] = process_own_file_size(fd);
    }
}

static void replace_step(_Atomic uint32_t steps[STEPS_NOTED], uint32_t old, uint32_t new)
{
    for (size_t i = 0; i < STEPS_NOTED; i++) {
        uint32_t expected = old;

        if (atomic_compare_exchange_strong(&steps[i], &expected, new))
            return;
    }
}

static void add_number(struct buffer *arguments, const char *option, int64_t number)
{
    buffer_printf(arguments, "%s%" PRId64 "%c", option, number, '\0');
}

/* The text may lack its end, if it comes from the notes. */
static void add_text(struct buffer *arguments, const char *option, const char *text, int limit)
{
    if (text && text[0])
        buffer_printf(arguments, "%s%.*s%c", option, limit, text, '\0');
}

static void add_steps(struct buffer *arguments, const _Atomic uint32_t steps[STEPS_NOTED])
{
    for (size_t i = 0; i < STEPS_NOTED; i++)
        if (steps[i] != NO_STEP)
            add_number(arguments, "", steps[i]);
}

static void add_notes(struct buffer *arguments, const struct notes *notes)
{
    add_number(arguments, "--start=", verdict.start_ms);
    add_number(arguments, "--node-count=", verdict.node_count);
    add_text(arguments, notes->has_own_dir ? "--own-dir=" : "--dir=", notes->out_dir, PATH_MAX);
    add_text(arguments, "--stdout=", notes->outputs[0], PATH_MAX);
    add_text(arguments, "--stderr=", notes->outputs[1], PATH_MAX);
    add_number(arguments, "--stdout-from=", notes->earlier_sizes[0]);
    add_number(arguments, "--stderr-from=", notes->earlier_sizes[1]);
    add_steps(arguments, notes->failed_steps);
}

void verdict_find_script(void)
{
    struct span rest = span_of(getenv(NOTES_VARIABLE));
    struct span job = span_take_until(&rest, ':');
    uint64_t id;
    uint64_t segment;

    if (!span_to_number(job, &id) || !span_to_number(rest, &segment))
        return;
    verdict.is_in_script = span_equals(job, span_of(getenv("SLURM_JOB_ID")));
    verdict.script_job = (uint32_t)id;
    verdict.segment = (int)segment;
}

static struct notes *attach_notes(int segment)
{
    void *notes = shmat(segment, NULL, 0);

    return (intptr_t)notes == -1 ? NULL : notes;
}

/* On another node than the script's, the number may be that of any segment. */
static struct notes *open_script_notes(void)
{
    struct shmid_ds status;

    if (shmctl(verdict.segment, IPC_STAT, &status) != 0 || status.shm_segsz != sizeof(struct notes))
        return NULL;

    struct notes *notes = attach_notes(verdict.segment);
    return notes && notes->job == verdict.script_job ? notes : NULL;
}

bool verdict_is_script_output(const char *path)
{
    struct notes *notes = verdict.is_in_script ? open_script_notes() : NULL;
    bool is_so = false;

    if (!notes)
        return false;
    for (int i = 0; i < 2; i++)
        is_so |= strncmp(path, notes->outputs[i], PATH_MAX) == 0;
    shmdt(notes);
    return is_so;
}

static void ask_for_srun(int status)
{
    struct buffer arguments = {0};
    uint64_t job = verdict.notes->job;

    /* A heterogeneous job goes by the id of its first component. */
    span_to_number(span_of(getenv("SLURM_JOB_ID_HET_GROUP_0")), &job);
    add_number(&arguments, "--job=", (int64_t)job);
    add_number(&arguments, "--status=", status);
    add_text(&arguments, "--components=", getenv("SLURM_HET_SIZE"), INT_MAX);
    add_text(&arguments, "--nodes=", getenv("SLURM_JOB_NODELIST"), INT_MAX);
    add_notes(&arguments, verdict.notes);
    verdict_run_as_self(&arguments);
    buffer_free(&arguments);
}

static void end_srun(int status, void *unused)
{
    struct notes *notes = verdict.notes;

    (void)unused;
    /* Srun's own children exit through here too. */
    if (getpid() != verdict.pid)
        return;
    notes->running_count--;
    replace_step(notes->open_steps, verdict.step, NO_STEP);
    if (status == 0)
        return;
    replace_step(notes->failed_steps, NO_STEP, verdict.step);
    if (!verdict.is_in_script)
        ask_for_srun(status);
}

void verdict_begin_srun(spank_t spank, const struct settings *settings)
{
    static struct notes own_notes;
    uint32_t job;

    if (verdict.notes || !settings->enabled || !settings->verdict)
        return;
    if (spank_get_item(spank, S_JOB_ID, &job) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_STEPID, &verdict.step) != ESPANK_SUCCESS)
        return;
    /* The status of salloc's shell is only that of the last command typed. */
    if (verdict.step == LOG_STEP_INTERACTIVE)
        return;
    clear_notes(&own_notes, job);
    note_outputs(&own_notes);

    struct notes *notes = verdict.is_in_script ? open_script_notes() : &own_notes;
    if (!notes || on_exit(end_srun, NULL) != 0)
        return;
    spank_get_item(spank, S_JOB_NNODES, &verdict.node_count);
    verdict.notes = notes;
    verdict.pid = getpid();
    verdict.start_ms = clock_wall_ms();
    notes->is_captured = true;
    notes->running_count++;
    notes->last_step = verdict.step;
    replace_step(notes->open_steps, NO_STEP, verdict.step);
    if (!has_failed_step(notes))
        note_out_dir(notes, settings);
}

/* Linux lets the user attach a removed segment, and frees it with the last process that has it. */
static struct notes *create_script_notes(uid_t user, int *segment)
{
    struct shmid_ds status;

    *segment = shmget(IPC_PRIVATE, sizeof(struct notes), 0600);
    if (*segment < 0)
        return NULL;

    struct notes *notes = attach_notes(*segment);
    if (shmctl(*segment, IPC_STAT, &status) == 0) {
        status.shm_perm.uid = user;
        shmctl(*segment, IPC_SET, &status);
    }
    shmctl(*segment, IPC_RMID, NULL);
    return notes;
}

/* The notes are made even where the plugin is off, since an srun in the script may turn it on. */
void verdict_begin_script(spank_t spank, const struct job *job, const struct settings *settings)
{
    char value[32];
    uint64_t node_count = 1;
    int segment = -1;

    if (job->step != LOG_STEP_BATCH || !settings->verdict)
        return;
    verdict.confinement = mmap(NULL, sizeof *verdict.confinement, PROT_READ | PROT_WRITE,
                               MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (verdict.confinement != MAP_FAILED)
        verdict.notes = create_script_notes(job->owner.uid, &segment);
    if (!verdict.notes) {
        log_decision("no verdict: there is no shared memory for its notes");
        return;
    }
    clear_notes(verdict.notes, job->id);
    verdict.notes->is_captured = settings->enabled && settings->batch;
    snprintf(value, sizeof value, "%" PRIu32 ":%d", job->id, segment);
    spank_setenv(spank, NOTES_VARIABLE, value, 1);
    span_to_number(span_of(job_getenv(spank, "SLURM_JOB_NUM_NODES")), &node_count);
    verdict.node_count = (uint32_t)node_count;
    verdict.start_ms = clock_wall_ms();
    verdict.job = job;
    verdict.settings = settings;
}

void verdict_describe_script(void)
{
    if (!verdict.notes)
        return;
    note_outputs(verdict.notes);
    note_out_dir(verdict.notes, verdict.settings);
    confinement_read(verdict.confinement);
}

void verdict_note_script_exit(int wait_status)
{
    verdict.has_script_exited = true;
    verdict.script_status =
        WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

static void add_script_facts(struct buffer *arguments, spank_t spank)
{
    const char *array = job_getenv(spank, "SLURM_ARRAY_JOB_ID");
    const char *task = job_getenv(spank, "SLURM_ARRAY_TASK_ID");

    add_number(arguments, "--job=", verdict.job->id);
    add_number(arguments, "--status=", verdict.script_status);
    add_text(arguments, "--script-node=", verdict.job->node, INT_MAX);
    add_text(arguments, "--restart=", job_getenv(spank, "SLURM_RESTART_COUNT"), INT_MAX);
    if (array && task)
        buffer_printf(arguments, "--label=%s_%s%c", array, task, '\0');
    add_text(arguments, "--components=", job_getenv(spank, "SLURM_HET_SIZE"), INT_MAX);
    add_text(arguments, "--nodes=", job_getenv(spank, "SLURM_JOB_NODELIST"), INT_MAX);
}

/* The steps that a good script leaves running, such as servers, have not failed. */
static void add_later_steps(struct buffer *arguments, const struct notes *notes)
{
    if (verdict.script_status == 0 && notes->running_count)
        return;
    if (notes->last_step != NO_STEP)
        add_number(arguments, "", notes->last_step);
    add_steps(arguments, notes->open_steps);
}

void verdict_end_script(spank_t spank, bool may_have_crashed)
{
    static struct notes notes;
    struct buffer arguments = {0};

    if (!verdict.notes || !verdict.has_script_exited)
        return;
    /* A step may still write to them, and a text must not change between measuring and copying. */
    memcpy(&notes, verdict.notes, sizeof notes);
    if (!notes.is_captured)
        return;
    if (verdict.script_status == 0 && !has_failed_step(&notes) && !may_have_crashed)
        return;
    add_script_facts(&arguments, spank);
    if (verdict.script_status != 0 && notes.running_count)
        add_text(&arguments, "", "--wait", INT_MAX);
    add_notes(&arguments, &notes);
    add_later_steps(&arguments, &notes);
    verdict_run_as_user(&arguments, &verdict.job->owner, job_environment(spank),
                        verdict.confinement);
    buffer_free(&arguments);
}
