/*
 * Files such as result_0.txt and result_1.txt may be two runs, or the pieces of one. The hosts and
 * pids in NCCL's first lines decide:
 *
 *   - Files that share a process are of one run.
 *   - A file with lines of several hosts is a whole run's.
 *   - A file with several processes of one host is that host's share of a run. The host's first
 *     such file is of the first run, its second of the second, and so on.
 *   - In a folder, a file NAME.out or NAME.err with no line of NCCL's is a whole run's, unless its
 *     name says that it is a rank's or a node's.
 *   - Any other file says nothing, and goes with one whose name differs only in its ending.
 */
#include "listing.h"

#include "nccld/containers.h"
#include "nccld/line.h"
#include "nccld/path.h"
#include "nccld/reader.h"

#define SAMPLE_SIZE (1024 * 1024)

/* A run is known by its first file. */
struct sorting {
    struct arena arena;
    struct table files_by_process, files_by_stem;
    struct table shares_by_host; /* How many files each has had. */
    struct list shared_runs;     /* Those that have a file for each host. */
    struct list bare_outputs;    /* Files that are runs, unless they have a namesake. */
    size_t run_count;
};

struct sample {
    const struct target_file *sibling; /* An earlier file that has one of its processes. */
    const char *host;                  /* Of its first line. */
    size_t process_count;
    bool has_other_hosts;
};

static void add_line(struct sorting *sorting, struct target_file *file, const struct line *line,
                     struct sample *sample)
{
    struct key process = {.number = (uint64_t)line->pid, .name = line->host};
    void **place = table_place(&sorting->arena, &sorting->files_by_process, process);

    if (*place && *place != file)
        sample->sibling = *place;
    if (*place)
        return;
    *place = file;
    if (!sample->process_count++)
        sample->host = arena_text(&sorting->arena, line->host);
    sample->has_other_hosts |= !span_equals(line->host, span_of(sample->host));
}

/* It is empty for a file with records, which say themselves what run they are of. */
static struct sample take_sample(struct sorting *sorting, struct target_file *file)
{
    const struct reader_options options = {.limit = SAMPLE_SIZE, .listed = &file->status};
    struct reader *reader = reader_open(file->path, &options);
    struct sample sample = {0};
    struct reader_entry entry;
    struct line line;

    while (reader && reader_next(reader, &entry) && !span_equals(entry.kind, SPAN("step")))
        if (line_parse(entry.text, &line) && line.host.size)
            add_line(sorting, file, &line, &sample);
    reader_close(reader);
    return sample;
}

static const struct target_file *find_shared_run(struct sorting *sorting, const char *host,
                                                 const struct target_file *file)
{
    struct arena *arena = &sorting->arena;
    size_t *shares =
        table_item(arena, &sorting->shares_by_host, NAME_KEY(span_of(host)), sizeof *shares);

    if (*shares == sorting->shared_runs.count)
        list_add(arena, &sorting->shared_runs, file);
    return sorting->shared_runs.items[(*shares)++];
}

static void **place_stem(struct sorting *sorting, const struct target_file *file)
{
    const char *dot = strrchr(file->path, '.');
    struct span stem = span_of(file->path);

    if (dot && !strchr(dot, '/'))
        stem = span_between(file->path, dot);
    return table_place(&sorting->arena, &sorting->files_by_stem, NAME_KEY(stem));
}

bool is_named_as_output(const struct target_file *file)
{
    struct span name = span_of(path_last_name(file->path));

    if (file->origin != TARGET_FOLDER)
        return false;
    if (span_starts_with_one_of(name, WORDS("rank", "task", "node", "worker", "std")))
        return false;
    return span_ends_with(name, SPAN(".out")) || span_ends_with(name, SPAN(".err"));
}

/* The first file of its run, which may be itself. NULL if it does not say. */
static const struct target_file *find_run(struct sorting *sorting, struct target_file *file)
{
    struct sample sample = take_sample(sorting, file);

    if (sample.sibling && sample.sibling->group)
        return sample.sibling;
    if (sample.has_other_hosts)
        return file;
    if (!sample.process_count && is_named_as_output(file))
        list_add(&sorting->arena, &sorting->bare_outputs, file);
    return sample.process_count > 1 ? find_shared_run(sorting, sample.host, file) : NULL;
}

static bool can_be_sampled(const struct target_file *file)
{
    return !file->group && S_ISREG(file->status.st_mode) && strcmp(file->path, "-") != 0;
}

void group_unnamed_runs(struct target *target)
{
    struct sorting sorting = {0};
    struct list files = {0};

    for (size_t i = 0; i < target->count; i++)
        if (can_be_sampled(&target->files[i]))
            list_add(&sorting.arena, &files, &target->files[i]);
    FOR_EACH (struct target_file, file, files) {
        const struct target_file *run = target->count > 1 ? find_run(&sorting, file) : NULL;

        if (!run)
            continue;
        sorting.run_count += run == file;
        file->group = run == file ? (size_t)(file - target->files) + 1 : run->group;
        *place_stem(&sorting, file) = file;
    }
    /* The other files are of a job with a number. */
    if (sorting.bare_outputs.count && files.count < target->count)
        sorting.run_count++;
    FOR_EACH (struct target_file, file, sorting.bare_outputs) {
        if (*place_stem(&sorting, file))
            continue;
        sorting.run_count++;
        file->group = (size_t)(file - target->files) + 1;
        *place_stem(&sorting, file) = file;
    }
    FOR_EACH (struct target_file, file, files) {
        const struct target_file *namesake = *place_stem(&sorting, file);

        if (sorting.run_count < 2)
            file->group = 0;
        else if (!file->group && namesake)
            file->group = namesake->group;
    }
    arena_free(&sorting.arena);
}
