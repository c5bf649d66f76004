/* What the parts of `nccld check` share: the list of results. */
#ifndef CLI_CHECK_CHECK_H
#define CLI_CHECK_CHECK_H

#include "cli/site.h"
#include "nccld/span.h"

enum check_status {
    CHECK_OK,
    CHECK_WARNING, /* Capture works, but not as well as it could. */
    CHECK_PROBLEM,
};

struct check_result {
    const char *topic;
    enum check_status status;
    const char *summary;
    const char *fix; /* NULL only if it is CHECK_OK. */
};

struct checks {
    const char *topic; /* Of the results that are added next. */
    struct arena *arena;
    struct list results;
};

void check_add(struct checks *checks, enum check_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define ADD_OK(checks, ...) check_add(checks, CHECK_OK, __VA_ARGS__)
#define ADD_WARNING(checks, ...) check_add(checks, CHECK_WARNING, __VA_ARGS__)
#define ADD_PROBLEM(checks, ...) check_add(checks, CHECK_PROBLEM, __VA_ARGS__)
/* Of the result that was added last. */
void check_fix(struct checks *checks, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* True if a line of the file that is no comment holds both texts. */
bool file_has_line_with(struct arena *arena, const char *path, const char *first,
                        const char *second);
/* Opens the folder, or else the nearest one above it that exists. */
int open_nearest_folder(const char *path);

void check_plugstack(struct checks *checks, const struct site *site);
void check_plugin(struct checks *checks, const struct site *site);
void check_out_dir(struct checks *checks, const struct settings *settings);
/* `path` is the shared part of the site's out-dir, which need not exist yet. */
void check_logs(struct checks *checks, const char *path, bool exists);
void check_spool(struct checks *checks, const struct site *site);
void check_users(struct checks *checks, const struct site *site);
void check_kernel_log(struct checks *checks, const struct settings *settings);
void check_enroot(struct checks *checks, const struct site *site);

/* elf.c reads this from a plugin, without loading it. */
struct plugin_build {
    uint16_t machine; /* ELF's EM_ number. */
    uint32_t slurm_version;
};

/* `image` is the whole file, of any content. Returns NULL, or what is wrong with it. */
const char *plugin_build_read(struct span image, struct plugin_build *build);

#endif
