/*
 * nccld: picks the command. The map of this folder:
 *
 *   command.c      options and --help, from one table
 *   logs.c         from arguments to log files
 *   selection.c    --since and --user, through point_in_time.c and duration.c
 *   site.c         slurm.conf and plugstack.conf
 *
 * The other files are named after the command that they serve.
 */
#include "command.h"
#include "nccld/output.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const struct command ls_command, show_command, env_command, diagnose_command, report_command,
    gather_command, clean_command, check_command, verdict_command;

static const struct command *const commands[] = {
    &ls_command,     &show_command,  &env_command,   &diagnose_command, &report_command,
    &gather_command, &clean_command, &check_command, &verdict_command,
};

static void print_overview(FILE *stream)
{
    fputs("Usage: nccld COMMAND [OPTION]... [TARGET]...\n\n"
          "Reads NCCL's logs of Slurm jobs, and says which host broke a job and why.\n\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (commands[i]->summary)
            fprintf(stream, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nExamples:\n"
          "  nccld ls\n"
          "  nccld diagnose 4242\n"
          "  nccld report --since yesterday\n"
          "  nccld show 4242.0 --level warn\n"
          "  nccld diagnose slurm-4242.out\n\n"
          "'nccld COMMAND --help' describes a command, and 'nccld --version' prints the version.\n",
          stream);
}

static int dispatch(int argc, char **argv)
{
    static char help_option[] = "--help";
    bool help = strcmp(argv[0], "help") == 0;

    if (help && argc > 1) {
        argv[0] = argv[1];
        argv[1] = help_option;
    } else if (help || strcmp(argv[0], help_option) == 0 || strcmp(argv[0], "-h") == 0) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[0], "--version") == 0 || strcmp(argv[0], "-V") == 0) {
        puts("nccld " NCCLD_VERSION);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(argv[0], commands[i]->name) == 0)
            return commands[i]->run(commands[i], argc, argv);
    complain("'%s' is not a command%s. Try 'nccld --help'.", argv[0],
             argv[0][0] == '-' ? ", and options go after the command" : "");
    return EXIT_TROUBLE;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_TROUBLE;
    }
    output_begin();
    return output_finish(dispatch(argc - 1, argv + 1));
}
