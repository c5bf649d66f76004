/* What a rule finds: something that may have broken the step, or made it worse. */
#ifndef ANALYSIS_RULES_CANDIDATE_H
#define ANALYSIS_RULES_CANDIDATE_H

#include "analysis/model/step.h"

#define EVIDENCE_LIMIT 4

enum severity {
    SEVERITY_NOTE,
    SEVERITY_WARNING,
    SEVERITY_ERROR,
};

/* How directly the evidence points at a cause, the weakest first. */
enum strength {
    STRENGTH_NONE,       /* It cannot be the cause of a failure. */
    STRENGTH_DIFFERENCE, /* It is the cause only if it explains a failure. */
    STRENGTH_SYMPTOM,
    STRENGTH_ABSENCE,
    STRENGTH_PEER_WORD,
    STRENGTH_DEATH,
    STRENGTH_LOCAL_FAULT,
    STRENGTH_HARDWARE_EVENT,
};

/* How a candidate's `what` goes with its suspects. */
enum wording {
    WORDING_CLAUSE,    /* "rank 3 on gpu-1: the GPU ran out of memory" */
    WORDING_PREDICATE, /* "rank 3 on gpu-1 died" */
    WORDING_WHOLE,     /* It names them itself. */
};

struct candidate {
    const char *rule;
    enum kind kind;
    enum kind topic; /* Unless it is KIND_UNRECOGNIZED, the finding shows this as its kind. */
    enum fault_class class;
    enum strength strength;
    enum severity severity; /* An error can be the cause by itself. */
    const char *what;
    enum wording wording;
    const char *next;
    struct moment time;
    struct list hosts, tasks, processes; /* The suspects. */
    struct evidence evidence[EVIDENCE_LIMIT];
    size_t evidence_count;

    bool inconclusive; /* It shows that something is wrong, but not why. */
    bool latent;       /* It is not worth a word unless it explains a failure. */
    bool last_resort;  /* It is not worth a word beside a cause, or beside another of its sort. */
    bool is_idleness;  /* Its suspects merely slept, which says nothing against their hosts. */
    bool may_be_intended; /* A job that succeeded has cancelled one of its steps. */
    bool has_last_words;  /* It quotes the remarks. */

    /* For the table in explanations.c. */
    bool breaks_connections; /* With it, ranks cannot begin to work together. */
    bool is_certain;         /* It explains a failure even if that points at another host. */
    bool quotes_error;       /* The job said why it failed, in a wording that we do not know. */
    bool is_own_exit;        /* A death that the program chose: an exit code, or SIGABRT. */
};

/* Adds one to `found`, with its kind's class and advice. */
struct candidate *candidate_add(const struct step *step, struct list *found, enum kind kind,
                                enum strength strength, enum severity severity, const char *what);
/* One that cannot be a cause, and one that is a cause only if it explains a failure. */
struct candidate *add_note(const struct step *step, struct list *found, enum kind kind,
                           const char *what);
struct candidate *add_difference(const struct step *step, struct list *found, enum kind kind,
                                 const char *what);
/* Gives it the signature's own class and advice, where that has them. */
void advise_by_signature(struct candidate *candidate, const struct signature *signature);
/* Adds one of `candidates`, if there are any: the first that names a host, or else the first. */
void add_first_named(const struct step *step, struct list *found, const struct list *candidates);
/* An error, unless the step succeeded in spite of it. */
enum severity failure_severity(const struct step *step);

/* Passes over a host that is only an address, or has no name. */
void suspect_host(const struct step *step, struct candidate *candidate, const struct host *host);
void suspect_task(const struct step *step, struct candidate *candidate, const struct task *task);
void suspect_process(const struct step *step, struct candidate *candidate,
                     const struct process *process);
void suspect_nobody(struct candidate *candidate);
/* Their numbers, as lists of int64_t: sorted, and each once. */
struct list suspect_tasks(struct arena *arena, const struct candidate *candidate);
struct list suspect_ranks(struct arena *arena, const struct step *step,
                          const struct candidate *candidate);

/* It can be the cause by itself. */
bool is_error(const struct candidate *candidate);
/* Its evidence is that of a fault on the spot, and no other process's word or silence. */
bool is_fault(const struct candidate *candidate);
bool has_suspect(const struct candidate *candidate);
bool share_a_host(const struct candidate *left, const struct candidate *right);

void cite(struct candidate *candidate, struct evidence evidence);
/* Cites the first of the complaints, and the first from another host. */
void cite_two_hosts(struct candidate *candidate, const struct list *complaints);

#endif
