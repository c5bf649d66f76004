/* Diagnoses some text as a job's log, and checks what holds for every report. */
#ifndef TESTS_FUZZ_DIAGNOSED_H
#define TESTS_FUZZ_DIAGNOSED_H

#include "fuzz.h"

#include "analysis/report/diagnosis.h"
#include "analysis/sources/load.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define START_MS INT64_C(1740798000000)

static inline void check_report(const struct report *report, struct span log)
{
    assert(report->findings.count || report->is_part_of_another ||
           report->verdict == VERDICT_CLEAN || report->verdict == VERDICT_UNKNOWN);
    FOR_EACH (const struct finding, finding, report->findings) {
        assert(finding->evidence.count &&
               ((const struct evidence *)finding->evidence.items[0])->line);
        assert(!strstr(finding->summary, "(null)") || span_find(log, SPAN("null")));
        assert(report->verdict != VERDICT_CLEAN || !finding->hosts.count);
        assert(!strstr(finding->next, "--exclude") || finding->class <= CLASS_SETUP);
    }
}

/* Returns a descriptor, whose path it writes into `path`. */
static inline int keep_in_memory(struct span text, char path[static 32])
{
    int fd = memfd_create("text", 0);
    bool whole = write(fd, text.data, text.size) == (ssize_t)text.size;

    assert(whole);
    snprintf(path, 32, "/proc/self/fd/%d", fd);
    return fd;
}

static inline void check_files(const struct target_file *files, size_t count, struct span text)
{
    struct diagnosis diagnosis = {
        .now_ms = START_MS + 3600000, .explains = true, .makes_page = true};
    struct job *job = load_job(files, count, READ_ALL, &(bool){true});

    diagnosis_add_job(&diagnosis, job);
    /* A failed step is never clean. The rest of a job's output may have no report. */
    for (size_t i = 0; i < job->steps.count && job->steps.count == diagnosis.reports.count; i++)
        assert(((const struct step *)job->steps.items[i])->outcome != OUTCOME_FAILED ||
               ((const struct report *)diagnosis.reports.items[i])->verdict != VERDICT_CLEAN);
    job_free(job);
    diagnosis_conclude(&diagnosis);
    FOR_EACH (const struct report, report, diagnosis.reports)
        check_report(report, text);
    diagnosis_free(&diagnosis);
}

static inline void check_diagnosis(struct span log)
{
    char path[32];
    int fd = keep_in_memory(log, path);

    check_files(&(struct target_file){.path = path, .label = "log", .job = -1}, 1, log);
    close(fd);
}

/* `log` is of step 7.0, and `output` is that job's. */
static inline void check_joined_diagnosis(struct span log, struct span output)
{
    char paths[2][32];
    int log_fd = keep_in_memory(log, paths[0]);
    int output_fd = keep_in_memory(output, paths[1]);
    const struct target_file files[] = {
        {paths[0], "log", .job = 7, .ours = true, .name = {.host = SPAN("gpu-1"), .job = 7}},
        {paths[1], "output", .job = 7},
    };

    check_files(files, COUNT_OF(files), output);
    close(log_fd);
    close(output_fd);
}

#endif
