/*
 * nccld check: whether this host is set up right. Here are the settings and the report.
 *
 *   plugin.c       plugstack.conf and the plugin, whose release elf.c reads
 *   users.c        what becomes of users' own logging, and of their Apptainer jobs
 *   folders.c      the out-dir, the spool and Enroot
 *   logs.c         who can read the logs in the out-dir, from where, and what removes them
 *   kernel_log.c   whether the kernel's log is open
 */
#include "check.h"

#include "analysis/report/json.h"
#include "cli/command.h"

#include <stdlib.h>
#include <unistd.h>

static const struct {
    const char *name;
    enum colour colour;
} statuses[] = {
    [CHECK_OK] = {"ok", COLOUR_GREEN},
    [CHECK_WARNING] = {"warning", COLOUR_YELLOW},
    [CHECK_PROBLEM] = {"problem", COLOUR_RED},
};

static const char *const origins[] = {[ORIGIN_DEFAULT] = "default",
                                      [ORIGIN_PLUGSTACK] = "plugstack.conf",
                                      [ORIGIN_VARIABLE] = "environment"};

void check_add(struct checks *checks, enum check_status status, const char *format, ...)
{
    struct check_result result = {checks->topic, status, NULL, NULL};
    va_list arguments;

    va_start(arguments, format);
    result.summary = arena_vprintf(checks->arena, format, arguments);
    va_end(arguments);
    LIST_ADD_COPY(checks->arena, &checks->results, result);
}

void check_fix(struct checks *checks, const char *format, ...)
{
    struct check_result *result = list_last(&checks->results);
    va_list arguments;

    va_start(arguments, format);
    result->fix = arena_vprintf(checks->arena, format, arguments);
    va_end(arguments);
}

bool file_has_line_with(struct arena *arena, const char *path, const char *first,
                        const char *second)
{
    const size_t largest_file = (size_t)1024 * 1024;

    for (struct span rest = read_small_file(arena, path, largest_file); rest.size;) {
        struct span line = span_take_until(&rest, '\n');

        line = span_take_until(&line, '#');
        if (span_find(line, span_of(first)) && span_find(line, span_of(second)))
            return true;
    }
    return false;
}

/* Applies the caller's variables, as a job started from here would. */
static void check_settings(struct checks *checks, struct settings *settings)
{
    struct buffer problem = {0};

    checks->topic = "settings";
    if (settings->count_calls) {
        ADD_WARNING(
            checks,
            "count-calls is on for every job, and a program that sets NCCL_DEBUG_FILE itself "
            "gets a line there for each call");
        check_fix(checks,
                  "remove it from plugstack.conf; a job can ask with --nccld-count-calls=1");
    }
    for (char **entry = environ; *entry; entry++, buffer_clear(&problem))
        if (!settings_set_variable(settings, span_of(*entry), &problem)) {
            ADD_PROBLEM(checks, "%s", buffer_text(&problem));
            check_fix(checks, "correct or unset that variable");
        }
    buffer_free(&problem);
    if (!settings->enabled) {
        ADD_OK(checks, "capture is off unless a job asks for it, as by srun --nccld-enabled=1");
    } else if (!settings->out_file && !settings->out_stdout) {
        ADD_WARNING(checks, "out-file and out-stdout are both off, so NCCL's lines are discarded");
        check_fix(checks, "set out-file=1");
    } else if (settings->log_level == LEVEL_VERSION) {
        ADD_WARNING(checks, "at log-level VERSION NCCL writes to no file, so nothing is captured");
        check_fix(checks, "set log-level=WARN or INFO");
    } else {
        ADD_OK(checks, "capture is on, at level %s", level_name(settings->log_level));
    }
}

static size_t count_status(const struct checks *checks, enum check_status status)
{
    size_t count = 0;

    FOR_EACH (const struct check_result, result, checks->results)
        count += result->status == status;
    return count;
}

static const char *say_value(struct arena *arena, const struct settings *settings,
                             enum setting_id id)
{
    struct buffer value = {0};

    settings_format(settings, id, &value);
    return arena_take(arena, &value);
}

static void print_settings(struct arena *arena, const struct settings *settings)
{
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        const char *value = say_value(arena, settings, id);
        const char *origin = origins[settings->origin[id]];
        struct buffer name = {0};

        if (settings->origin[id] == ORIGIN_VARIABLE) {
            setting_append_name(id, ORIGIN_VARIABLE, &name);
            origin = arena_printf(arena, "%s (%s)", origin, arena_take(arena, &name));
        }
        print_text_line("%-14s%-24s  %s", setting_table[id].key, value[0] ? value : "(unset)",
                        origin);
    }
}

static void print_report(const struct checks *checks, const struct settings *settings)
{
    size_t problems = count_status(checks, CHECK_PROBLEM);
    size_t warnings = count_status(checks, CHECK_WARNING);

    print_settings(checks->arena, settings);
    putchar('\n');
    FOR_EACH (const struct check_result, result, checks->results) {

        printf("%s%-8s%s %-10s ", colour(statuses[result->status].colour),
               statuses[result->status].name, colour(COLOUR_RESET), result->topic);
        print_text_line("%s", result->summary);
        if (result->fix)
            print_text_line("%20sfix: %s", "", result->fix);
    }
    printf("\n%zu problem%s, %zu warning%s\n", problems, plural(problems), warnings,
           plural(warnings));
}

static json_t *result_json(const void *item)
{
    const struct check_result *result = item;

    return json_pack("{s:s, s:s, s:o, s:o}", "topic", result->topic, "status",
                     statuses[result->status].name, "summary", json_text(result->summary), "fix",
                     json_text_or_null(result->fix));
}

static json_t *report_json(const struct checks *checks, const struct settings *settings)
{
    json_t *values = must(json_object());

    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        json_t *value = json_text_or_null(say_value(checks->arena, settings, id));

        json_object_set_new(
            values, setting_table[id].key,
            json_pack("{s:o, s:s}", "value", value, "origin", origins[settings->origin[id]]));
    }
    return json_pack("{s:i, s:b, s:o, s:o}", "format", JSON_FORMAT, "ok",
                     !count_status(checks, CHECK_PROBLEM), "checks",
                     json_list(&checks->results, result_json), "settings", values);
}

static int run(const struct command *command, int argc, char **argv)
{
    bool json = false;
    const struct command_option options[] = {OPTION_JSON(&json)};
    struct site site;
    struct checks checks = {.arena = &site.arena};

    command_parse(command, argc, argv, options, COUNT_OF(options));
    site_load(&site);
    check_plugstack(&checks, &site);
    check_plugin(&checks, &site);
    check_settings(&checks, &site.settings);
    check_users(&checks, &site);
    check_out_dir(&checks, &site.settings);
    check_spool(&checks, &site);
    check_kernel_log(&checks, &site.settings);
    check_enroot(&checks, &site);
    if (json)
        print_json(report_json(&checks, &site.settings));
    else
        print_report(&checks, &site.settings);

    return count_status(&checks, CHECK_PROBLEM) ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command check_command = {
    .name = "check",
    .summary = "whether this host is set up right, and if not, what to change",
    .description = "Prints the settings that a job started here would get, and checks\n"
                   "plugstack.conf, the plugin's Slurm release, the folders and Enroot. It\n"
                   "changes nothing. Exits with 1 if there is a problem.\n",
    .examples = "  nccld check\n"
                "  srun --nodelist gpu-7 nccld check --json\n",
    .run = run,
};
