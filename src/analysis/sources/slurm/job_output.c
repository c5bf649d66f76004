/*
 * Finds a job's stdout and stderr: beside its logs, at the paths in its `output` records, and where
 * Slurm says. A file whose name lacks the job's id may have been overwritten by a later job, so it
 * is read only if it was last written while this one ran.
 *
 * A path from a record or from Slurm is of the user's choosing, and root may be the one who reads
 * it. So it is read only if it is a regular file of the job's user, and through the very descriptor
 * that was checked.
 */
#include "slurm.h"

#include "analysis/model/thresholds.h"
#include "nccld/fd.h"
#include "nccld/output.h"
#include "nccld/path.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define ANSWER_MS 5000
/* A script may run for so long before its first step that has a log, and after its last. */
#define SCRIPT_HEAD_MS (24 * 3600 * SECOND_MS)
#define SCRIPT_TAIL_MS (3600 * SECOND_MS)

struct search {
    struct job *job;
    int64_t uid;
    int64_t begin_ms;         /* No output of the job's is older. Each is NO_TIME if unknown. */
    int64_t start_ms, end_ms; /* When its last step began, and when the job ended. */
    bool is_guessing, tells_why_not;
    const struct job_state *state; /* Or NULL. */
};

/* A file server that hangs would hang us too, so a child tries first. One such wait is enough. */
static bool answers(const char *path)
{
    static bool has_waited;
    static struct arena arena;
    static struct table answered; /* Folders, since a report asks for thousands of paths. */
    struct span folder;
    int ends[2];

    path_split(span_of(path), &folder);
    if (table_find(&answered, NAME_KEY(folder)))
        return true;
    if (has_waited || pipe2(ends, O_CLOEXEC) != 0)
        return false;

    pid_t child = fork();
    if (child == 0) {
        struct statx status;

        /* A child that hangs must not hold our pipes open. */
        close(STDOUT_FILENO);
        close(STDERR_FILENO);
        _exit(statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, STATX_SIZE, &status) != 0);
    }
    close(ends[1]);
    has_waited = child > 0 && poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, ANSWER_MS) <= 0;
    close(ends[0]);
    if (has_waited) {
        kill(child, SIGKILL);
        complain("%s did not answer within %d seconds; going on without the job's output", path,
                 ANSWER_MS / 1000);
    } else if (child > 0) {
        waitpid(child, NULL, 0);
        table_add(&arena, &answered, NAME_KEY(folder));
    }
    return child > 0 && !has_waited;
}

/* A copy beside the logs has the name and the size of the file that the job wrote. */
static bool was_read(const struct search *search, const struct target_file *file)
{
    struct job *job = search->job;
    const struct key keys[] = {
        {&job->other_sources, (uint64_t)file->status.st_size, span_of(file->label)},
        {job, file->status.st_ino, {(const char *)&file->status.st_dev, sizeof(dev_t)}},
    };
    bool is_new = true;

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        is_new &= table_add(&job->arena, &job->table, keys[i]);
    return !is_new;
}

static void note_named_files(const struct search *search, const struct target_file *files,
                             size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct target_file file = files[i];
        file.label = path_last_name(file.label);
        if (!file.ours)
            was_read(search, &file);
    }
}

/* As a whole, so that 42 is not in 1042. */
static bool holds_id(const char *name, const char *id)
{
    for (const char *at = name; (at = strstr(at, id)); at++)
        if ((at == name || !isdigit((unsigned char)at[-1])) &&
            !isdigit((unsigned char)at[strlen(id)]))
            return true;
    return false;
}

/* In 23_5, neither number is a job's own id, though a task of that array may have either. */
static bool is_named_for(struct job *job, const char *path)
{
    const char *task = strchr(job->label, '_');
    const char *name = path_last_name(path);

    if (task && span_find(span_of(name), span_between(job->label, task + 1)))
        return holds_id(name, job->label);
    return holds_id(name, arena_printf(&job->arena, "%" PRId64, job->id));
}

/* With a name such as train.out, a later job may have written over it. */
static bool is_of_this_job(const struct search *search, const char *path, const struct stat *status)
{
    int64_t written_ms = status->st_mtime * SECOND_MS;

    if (written_ms + JOB_END_MS < search->begin_ms)
        return false;
    if (!search->is_guessing && is_named_for(search->job, path))
        return true;
    if (written_ms + JOB_END_MS < search->start_ms)
        return false;
    return search->end_ms == NO_TIME || written_ms <= search->end_ms;
}

/* NULL if it may be read. */
static const char *find_objection(const struct search *search, const char *path,
                                  const struct stat *status)
{
    if (!S_ISREG(status->st_mode) || status->st_uid != search->uid)
        return "it is not a regular file of the job's user";
    if (!is_of_this_job(search, path, status))
        return "it was not written while the job ran";
    return NULL;
}

/* All of a file is the job's if its name or Slurm says so, but for what the plugin knows better. */
static void claim_file(const struct search *search, const char *path, struct target_file *file)
{
    const struct job_state *state = search->state;

    if (is_named_for(search->job, path)) {
        file->is_shared = false;
        file->start = 0;
    }
    for (size_t i = 0; state && i < COUNT_OF(state->outputs); i++)
        if (span_equals(span_of(state->outputs[i]), span_of(path))) {
            file->is_shared = false;
            file->start = state->output_starts[i];
        }
}

/* O_NONBLOCK waits for no lease of the owner's, and none can be taken while the file is open. */
static const char *read_output(const struct search *search, const struct target_file *file)
{
    struct job *job = search->job;
    int fd = open(file->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0)
        return strerror(errno);
    load_output(job, file);
    if (job->spare_descriptors) {
        const char *label = arena_text(&job->arena, span_of(file->label));

        job->spare_descriptors--;
        LIST_ADD_COPY(&job->arena, &job->files, (struct job_file){label, NULL, fd, file->status});
    } else {
        close(fd);
    }
    return NULL;
}

/* The logs' folder has answered already, but anyone may have put a link there. */
static void add_output(const struct search *search, const char *path, bool is_beside_logs,
                       const struct recorded_output *output)
{
    const int flags = O_PATH | O_CLOEXEC | (is_beside_logs ? O_NOFOLLOW : 0);
    char checked[FD_LINK_SIZE];
    struct target_file file = {checked, path_last_name(path), .was_found = true,
                               .limits_unpacking = true};
    /* O_PATH opens no device and waits for no FIFO. */
    int fd = is_beside_logs || answers(path) ? open(path, flags) : -1;

    if (fd < 0)
        return;
    fd_link(fd, checked);
    /* The files of /proc are regular too, but have no size. */
    if (fstat(fd, &file.status) == 0 && (file.status.st_size || S_ISFIFO(file.status.st_mode))) {
        const char *objection = find_objection(search, path, &file.status);

        find_own_part(&file, output);
        claim_file(search, path, &file);
        if (!objection && !was_read(search, &file))
            objection = read_output(search, &file);
        if (objection && search->tells_why_not && !was_read(search, &file))
            complain("not reading %s: %s", path, objection);
    }
    close(fd);
}

static void take_times_from_logs(struct search *search)
{
    bool all_ended = true;

    FOR_EACH (const struct step, step, search->job->steps) {
        int64_t start_ms = step->header.start_ms;

        if (!step_has_start(step))
            continue;
        if (search->begin_ms == NO_TIME || start_ms - SCRIPT_HEAD_MS < search->begin_ms)
            search->begin_ms = start_ms - SCRIPT_HEAD_MS;
        search->start_ms = MAX(search->start_ms, start_ms);
        search->end_ms = MAX(search->end_ms, step->end_ms + SCRIPT_TAIL_MS);
        all_ended &= step->end_ms != NO_TIME;
    }
    if (!all_ended)
        search->end_ms = NO_TIME;
}

static void take_times_from_slurm(struct search *search, const struct job_state *state)
{
    const struct attempt *first = list_first(&state->attempts);
    const struct attempt *last = job_state_last_attempt(state);

    search->begin_ms = first->submit_ms;
    search->start_ms = first->start_ms;
    if (last->end_ms != NO_TIME)
        search->end_ms = last->end_ms + JOB_END_MS;
}

/* A log of root's may be a copy of anyone's, so its records are followed only with Slurm's word. */
static void add_recorded_outputs(struct search *search, const struct job_state *state)
{
    const struct step *step = job_last_attempt(search->job);

    FOR_EACH (const struct recorded_output, output, search->job->outputs) {
        if (state)
            search->uid = state->uid;
        else if (output->log_owner == 0)
            continue;
        /* In a user's own copy the record is believed, since it gives that user no right. */
        else if (output->log_owner == geteuid() && step && step->header.uid > 0)
            search->uid = step->header.uid;
        else
            search->uid = output->log_owner;
        add_output(search, output->path, false, output);
    }
}

/* Before 24.05, sacct knows only the job's folder. Most people put the id in the output's name. */
static void add_outputs_by_name(struct search *search, const char *work_dir)
{
    const char *names = "{,[Ll]og*/,[Oo]ut*/,[Ss]lurm*/}*[0-9]*.{out,err,log}";
    struct arena *arena = &search->job->arena;
    struct log_name log;

    if (!answers(arena_printf(arena, "%s/.", work_dir)))
        return;
    search->is_guessing = true;
    search->tells_why_not = false;

    struct list paths = find_paths(
        arena, arena_printf(arena, "%s/%s", escape_for_glob(arena, work_dir), names), GLOB_BRACE);
    FOR_EACH (const char, path, paths)
        if (is_named_for(search->job, path) && !log_name_parse(span_of(path_last_name(path)), &log))
            add_output(search, path, false, NULL);
}

void add_job_output(struct job *job, const struct target_file *files, size_t count,
                    const struct job_state *state)
{
    struct search search = {job,  -1, NO_TIME, NO_TIME, NO_TIME, false, job->tells_of_unread_output,
                            state};

    if (state)
        take_times_from_slurm(&search, state);
    else
        take_times_from_logs(&search);
    note_named_files(&search, files, count);
    if (count && files->ours) {
        search.uid = files->status.st_uid;
        add_output(&search,
                   arena_printf(&job->arena, "%.*sslurm-%s.out",
                                SPAN_ARGS(span_between(files->path, files->label)), job->label),
                   true, NULL);
    }
    add_recorded_outputs(&search, state);
    if (!state)
        return;
    search.uid = state->uid;
    for (size_t i = 0; i < COUNT_OF(state->outputs); i++)
        if (state->outputs[i] && state->outputs[i][0] == '/')
            add_output(&search, state->outputs[i], false, NULL);
    if (state->work_dir && !span_of(state->outputs[0]).size)
        add_outputs_by_name(&search, state->work_dir);
}
