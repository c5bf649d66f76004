/* One table of options gives a command both its parser and its --help. */
#include "command.h"

#include "nccld/arena.h"
#include "nccld/output.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* getopt's codes for options with no letter. */
enum {
    CODE_VERSION = 256,
    CODE_FIRST_OPTION
};

static void print_option(char letter, const char *name, const char *value_name, const char *help)
{
    const int help_column = 27;
    int width = letter ? printf("  -%c, --%s", letter, name) : printf("      --%s", name);

    if (value_name)
        width += printf(" %s", value_name);
    printf("%*s%s\n", width < help_column ? help_column - width : 1, "", help);
}

static void print_help(const struct command *command, const struct command_option *options,
                       size_t count)
{
    printf("Usage: nccld %s [OPTION]...%s%s\n\n%s\nOptions:\n", command->name,
           command->operands ? " " : "", command->operands ? command->operands : "",
           command->description);
    for (size_t i = 0; i < count; i++)
        print_option(options[i].letter, options[i].name, options[i].value_name, options[i].help);
    print_option('h', "help", NULL, "print this help");
    printf("\nExamples:\n%s", command->examples);
}

void command_fail(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    complain_va(format, arguments);
    va_end(arguments);
    exit(EXIT_TROUBLE);
}

void command_refuse(const struct command *command, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    complain_va(format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try 'nccld %s --help'.\n", command->name);
    exit(EXIT_TROUBLE);
}

static int code_of(const struct command_option *options, size_t index)
{
    return options[index].letter ? options[index].letter : CODE_FIRST_OPTION + (int)index;
}

static void set_value(const struct command_option *option, const char *text)
{
    /* The command uses these until it exits. */
    static struct arena joined;

    if (*option->value && strcmp(option->value_name, "LIST") == 0)
        text = arena_printf(&joined, "%s,%s", *option->value, text);
    if (*option->value && strcmp(option->value_name, "REGEX") == 0)
        text = arena_printf(&joined, "%s|%s", *option->value, text);
    *option->value = text;
}

static void apply(const struct command *command, int code, const char *word,
                  const struct command_option *options, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (code == '?' && optopt == code_of(options, i))
            command_refuse(command, "--%s takes no value", options[i].name);
        if (code != code_of(options, i))
            continue;
        if (options[i].value_name)
            set_value(&options[i], optarg);
        else
            *options[i].flag = true;
        return;
    }
    if (code == 'h')
        print_help(command, options, count);
    else if (code == CODE_VERSION)
        puts("nccld " NCCLD_VERSION);
    else if (code == ':')
        command_refuse(command, "%s needs a value", word);
    else if (optopt && optopt < CODE_VERSION)
        command_refuse(command, "unknown option -%c", optopt);
    else
        command_refuse(command, "unknown or ambiguous option %s", word);
    exit(output_finish(EXIT_SUCCESS));
}

struct operands command_parse(const struct command *command, int argc, char **argv,
                              const struct command_option *options, size_t count)
{
    struct option *table = must(calloc(count + 3, sizeof *table));
    struct buffer letters = {0};

    buffer_append(&letters, SPAN(":h"));
    for (size_t i = 0; i < count; i++) {
        table[i] = (struct option){options[i].name, options[i].value_name != NULL, NULL,
                                   code_of(options, i)};
        if (options[i].letter)
            buffer_printf(&letters, "%c%s", options[i].letter, options[i].value_name ? ":" : "");
    }
    table[count] = (struct option){"help", no_argument, NULL, 'h'};
    table[count + 1] = (struct option){"version", no_argument, NULL, CODE_VERSION};
    for (int code; (code = getopt_long(argc, argv, buffer_text(&letters), table, NULL)) != -1;)
        apply(command, code, argv[optind - 1], options, count);
    free(table);
    buffer_free(&letters);
    if (!command->operands && optind < argc)
        command_refuse(command, "unexpected argument '%s'", argv[optind]);
    return (struct operands){argv + optind, (size_t)(argc - optind)};
}
