/* The paths are only text to us. nccld reads one only if it is a file of the job's user. */
#include "srun_output.h"

#include "job.h"
#include "nccld/clock.h"
#include "nccld/process.h"
#include "nccld/record.h"
#include "verdict.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* For stdout and stderr: the file, and its size as srun began, with ",own" if it is the job's. */
static const struct {
    const char *path, *from;
} variables[] = {
    [STDOUT_FILENO] = {"SNCCLD_SRUN_STDOUT", "SNCCLD_SRUN_STDOUT_FROM"},
    [STDERR_FILENO] = {"SNCCLD_SRUN_STDERR", "SNCCLD_SRUN_STDERR_FROM"},
};

void srun_output_send(void)
{
    char path[PATH_MAX];
    char from[32];

    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        if (!process_own_file(fd, path).size) {
            unsetenv(variables[fd].path);
            continue;
        }
        snprintf(from, sizeof from, "%" PRId64 "%s", process_own_file_size(fd),
                 verdict_is_script_output(path) ? ",own" : "");
        setenv(variables[fd].path, path, 1);
        setenv(variables[fd].from, from, 1);
    }
}

static void append_record(struct span path, struct span from, struct buffer *records)
{
    struct record record;
    uint64_t size;

    record_begin(&record, "output", clock_wall_ms());
    if (span_take_number(&from, &size))
        record_add_number(&record, SPAN("from"), size);
    if (span_equals(from, SPAN(",own")))
        record_add(&record, SPAN("own"), SPAN("true"));
    if (record_add(&record, SPAN("path"), path))
        buffer_append(records, record_end(&record));
}

void srun_output_receive(spank_t spank, struct buffer *records)
{
    struct span paths[COUNT_OF(variables)] = {SPAN("")};

    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        paths[fd] = span_of(job_getenv(spank, variables[fd].path));
        if (paths[fd].size && !span_equals(paths[fd], paths[fd - 1]))
            append_record(paths[fd], span_of(job_getenv(spank, variables[fd].from)), records);
    }
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        spank_unsetenv(spank, variables[fd].path);
        spank_unsetenv(spank, variables[fd].from);
    }
}
