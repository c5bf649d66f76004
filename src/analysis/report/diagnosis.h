/*
 * What the analysis found, as data that outlives the model. The map of this folder:
 *
 *   diagnosis.c         a report for each step, in order, and each job's verdict
 *   findings.c          a candidate as a finding, with its advice
 *   summary.c           a step's coverage and aftermath, and what to collect
 *   diagnosis_text.c    `nccld diagnose`, for a person
 *   diagnosis_json.c    and for a program
 *   verdict_text.c      and in brief, for the end of a job's stderr
 *   html/               and as a page: see job_page.h
 *   steps.c             `nccld ls`
 *   period/             `nccld report`
 *   variables.c         `nccld env`
 *   json.c              the pieces of all JSON
 *
 * Every text here may hold bytes from a log: make it printable before showing it.
 */
#ifndef ANALYSIS_REPORT_DIAGNOSIS_H
#define ANALYSIS_REPORT_DIAGNOSIS_H

#include "analysis/analysis.h"
#include "analysis/model/job.h"
#include "analysis/rules/ranking/ranking.h"

struct finding {
    enum kind kind;
    enum fault_class class;
    enum severity severity;
    bool is_cause;
    bool shows_next;                 /* Its advice is worth a person's time. */
    int64_t time_ms;                 /* Or NO_TIME. */
    struct list hosts, tasks, ranks; /* The suspects' names and numbers, sorted. */
    const char *summary;
    const char *next;
    struct list evidence;

    /* For --explain: where it came from, and what became of it. */
    const char *rule, *why;
    enum strength strength;
    enum standing standing;
};

/* On one attempt at one step, or on text that does not say which step it is from. */
struct report {
    int64_t job, step, restart; /* Each -1 if unknown. */
    const char *title;          /* "job 42.0" */
    const char *coverage;       /* "logs from 4 of 4 nodes, 32 processes, nothing dropped" */
    enum verdict verdict;
    char *article; /* Markup for the page, and only in the first few reports; else NULL. */
    bool is_part_of_another;  /* A batch step whose ranks were all judged with other steps. */
    bool shows_nccl;          /* Its logs or its errors tell that it used NCCL. */
    bool is_bare_exit;        /* As in the ranking. */
    bool was_got_over;        /* The job went on well after it. */
    bool is_vague;            /* Its cause shows that something went wrong, but not why. */
    bool lacks_logs;          /* Its nodes may have some that we do not. */
    struct list findings;     /* The likeliest cause first. */
    const char *aftermath;    /* What became of the other processes, or NULL. */
    const char *last_words;   /* Only where there is no verdict and no finding; else NULL. */
    const char *advice;       /* What to collect next time, or NULL. */
    struct list explanations; /* If asked for: each candidate as a finding, as its rule gave it. */
};

/* On all the steps and attempts of one job. */
struct job_report {
    int64_t id;        /* Or -1. */
    const char *label; /* "42", "40_2", or a file's name. */
    int64_t last_restart;
    struct list reports;

    /* Once the diagnosis is concluded. */
    enum verdict verdict;
    bool was_requeued; /* An attempt failed, and a later one has run. */
};

/* Start from {0}, and set the first three. */
struct diagnosis {
    int64_t now_ms; /* Tells how long a step that has not ended has been quiet. */
    bool explains;
    bool makes_page;
    struct arena arena;
    struct list reports, jobs;
    struct list detailed; /* The reports that have an article. */
};

/* Settles, judges and frees the job's steps, one at a time. */
void diagnosis_add_job(struct diagnosis *diagnosis, struct job *job);
/* Puts first the report that best explains the whole, and returns the worst job's verdict. */
enum verdict diagnosis_conclude(struct diagnosis *diagnosis);
/* Does both, for each job of the analysis. */
enum verdict diagnose_all(struct diagnosis *diagnosis, struct analysis *analysis);
void diagnosis_free(struct diagnosis *diagnosis);
bool is_of_earlier_attempt(const struct job_report *job, const struct report *report);

void print_diagnosis(const struct diagnosis *diagnosis);
void print_diagnosis_as_json(const struct diagnosis *diagnosis, enum verdict verdict);
void print_diagnosis_as_html(const struct diagnosis *diagnosis);

/* What only the plugin knows of a job that has just ended. */
struct verdict_context {
    const char *target;  /* As `nccld diagnose` takes it. */
    const char *own_dir; /* NULL if the logs are in the site's out-dir. */
    bool has_several_nodes;
    bool went_on; /* Its script exited with 0. */
};

/* Prints nothing unless the job failed. */
void print_diagnosis_in_brief(const struct diagnosis *diagnosis,
                              const struct verdict_context *context);
/* What to print if the job cannot be read in time. */
void append_late_verdict(const struct verdict_context *context, struct buffer *out);

extern const char *const verdict_names[];
extern const char *const severity_names[];
extern const char *const strength_names[];
extern const char *const standing_names[];

/* "42.0 (requeue 1)", where `label` is the job's. */
const char *say_step(struct arena *arena, const char *label, const struct step *step);

/* findings.c and summary.c put what they make in `arena`. */
struct finding *make_explanation(struct arena *arena, const struct step *step,
                                 const struct ranking *ranking, const struct placing *placing);
struct finding *make_placed_finding(struct arena *arena, const struct step *step,
                                    const struct ranking *ranking, const struct placing *placing);
void summarise_step(struct arena *arena, const struct job *job, const struct step *step,
                    const struct ranking *ranking, struct report *report);

#endif
