/* Any bytes as a log file: through the reader, and what `show`, `ls` and `env` make of them. */
#include "fuzz.h"

#include "analysis/report/lines/lines.h"
#include "analysis/report/print.h"
#include "analysis/sources/load.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A small compressed file can hold gigabytes, which is slow but no fault. */
#define MOST_TEXT (256 * 1024)

static bool reads_in_time(const char *path)
{
    struct reader *reader = reader_open(path, &(struct reader_options){.buffer_size = 1});
    struct reader_entry entry;
    uint64_t number = 1;
    size_t total = 0;

    while (total < MOST_TEXT && reader_next(reader, &entry)) {
        assert(entry.text.size && entry.number >= number && lies_within(entry.fields, entry.text));
        assert(!memchr(entry.text.data, '\n', entry.text.size) &&
               !memchr(entry.text.data, '\0', entry.text.size));
        total += entry.text.size + (entry.number - number);
        number = entry.number;
    }

    bool sound = total < MOST_TEXT && !reader_error(reader);
    reader_close(reader);
    return sound;
}

static void run_commands(const struct target *target)
{
    const struct show_filter everything = {.notes = true, .level = LEVEL_TRACE};
    struct show_log log = {0};
    struct step_list steps = {0};
    struct analysis analysis = {PURPOSE_SURVEY, .target = *target};
    bool whole = true;

    show_log_begin(&log, target->files);
    chain_begin(&log.chain, target->files, 1, false, 0);
    while (show_log_next(&log, &everything))
        assert(log.item.text.size);
    show_log_free(&log);

    /* A file that was named itself leads to no output, and to no question to Slurm. */
    while (analysis_next(&analysis))
        step_list_add_job(&steps, &analysis);
    arena_free(&steps.arena);

    struct job *job = load_job(target->files, 1, READ_ALL, &whole);
    FOR_EACH (const struct step, step, job->steps) {
        struct env_view view = env_view(step, ENV_ANY);

        json_decref(variables_json(step, &view));
    }
    job_free(job);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    int fd = memfd_create("log", 0);
    char path[32];
    struct target_file file = {.path = path, .label = path, .ours = true};
    bool written = write(fd, data, size) == (ssize_t)size && fstat(fd, &file.status) == 0;

    assert(written);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    log_name_parse(SPAN("a.1.0.out"), &file.name);
    if (reads_in_time(path))
        run_commands(&(struct target){.files = &file, .count = 1});
    close(fd);
    return 0;
}
