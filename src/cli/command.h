/* What a command of nccld is, and the parsing of its options. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "nccld/output.h"
#include "nccld/span.h"

struct command {
    const char *name;
    const char *summary;     /* One line, in `nccld --help`; NULL if it is not for people. */
    const char *operands;    /* As in the usage line; NULL if it takes none. */
    const char *description; /* Whole lines. */
    const char *examples;    /* Whole lines, indented by two. */
    /* argv[0] is the command's name. The program ends with the status, so nothing need be freed. */
    int (*run)(const struct command *command, int argc, char **argv);
};

/*
 * Sets `value` if it has a `value_name`, and else `flag`. Given again, a LIST or a REGEX grows by
 * another choice, and any other value is replaced.
 */
struct command_option {
    const char *name;
    char letter; /* Or 0. */
    const char *value_name;
    const char *help;
    const char **value;
    bool *flag;
};

#define OPTION_DIR(variable)                                                                \
    {                                                                                       \
        "dir", 'd', "DIR", "where the logs are; may hold %h, %j, %s and %u", variable, NULL \
    }
#define OPTION_JSON(variable)                         \
    {                                                 \
        "json", 0, NULL, "print JSON", NULL, variable \
    }

struct operands {
    char **words;
    size_t count;
};

/* Answers --help, --version and bad options itself, and then exits. */
struct operands command_parse(const struct command *command, int argc, char **argv,
                              const struct command_option *options, size_t count);
/* Says what is wrong, and exits with EXIT_TROUBLE. */
_Noreturn void command_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* The same, and says where help is. */
_Noreturn void command_refuse(const struct command *command, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
