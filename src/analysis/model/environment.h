/* The variables of a step's processes, and which processes differ from the rest. */
#ifndef ANALYSIS_MODEL_ENVIRONMENT_H
#define ANALYSIS_MODEL_ENVIRONMENT_H

#include "step.h"

/* Each shows a different part of the truth. They are bits of a mask. */
enum env_source {
    ENV_PROCESS = 1, /* An `env` record. */
    ENV_TASK = 2,    /* One with the task's environment, since the process was gone. */
    ENV_LOGGED = 4,  /* NCCL's own line, which it logs only for a variable that it reads. */
    ENV_ANY = ENV_PROCESS | ENV_TASK | ENV_LOGGED,
};

struct variable {
    const char *name;
    struct list assignments; /* Never empty. */
    bool has_several_values;
};

struct assignment {
    const struct process *process;
    enum env_source source;
    const char *value; /* As in a record, so perhaps in quotes. */
    struct evidence evidence;
};

/* The caller fills in the evidence. NULL if the process already has a value from that source. */
struct assignment *step_assign(struct step *step, struct process *process, enum env_source source,
                               struct span name, struct span value);
const struct variable *step_find_variable(const struct step *step, struct span name);
/* The value that the process has from any of `sources`, or NULL. */
const struct assignment *find_assignment(const struct variable *variable,
                                         const struct process *process, unsigned sources);

/* The processes of which some sources speak. */
struct env_view {
    unsigned sources;
    struct list processes, hosts;
    size_t recorded_count; /* Only in these can a variable be unset. */
};

/* In the order in which `env` prints them. */
enum env_spread {
    ENV_DIFFERS,
    ENV_BY_RANK,
    ENV_SAME,
};

/* The processes that share one value. */
struct env_value {
    const char *text; /* NULL: it is unset. */
    size_t process_count;
    struct list processes; /* Where it is unset, this is empty until env_list_unset. */
};

struct env_comparison {
    const struct variable *variable;
    enum env_spread spread;
    struct list values; /* The commonest first. */
};

/* With ENV_LOGGED among others, NCCL's lines count only on hosts with no `env` record. */
struct env_view env_view(const struct step *step, unsigned sources);
/* A comparison for each variable that the view has, by spread and then by name. */
struct list env_compare(const struct step *step, const struct env_view *view);
/* For a view of one source: whether the spread is ENV_DIFFERS. Quick if there is only one value. */
bool env_differs(const struct step *step, const struct env_view *view,
                 const struct variable *variable);
/* It takes a look at every process. */
void env_list_unset(const struct step *step, const struct env_view *view,
                    const struct env_comparison *comparison);

#endif
