/*
 * The state of reading one file into a job. The map of this folder:
 *
 *   load.c      which files, and how much of each
 *   scan.c      hands each line to its source
 *   table.c     the sources of source.h, and the search for their phrases
 *   records.c   the plugin's records, and node_records.c those of its collectors
 *   nccl/       NCCL's lines, and other programs' quotes of them
 *   messages/   one table of what other programs say in one line
 *   python.c    tracebacks
 *   launchers.c the reports of torchrun, mpirun, mpiexec and JAX
 *   remarks.c   the last words of any other program, and tone.c how they sound
 *   slurm/      what Slurm's commands say
 *   kernel.c    dmesg, journalctl and syslog
 *   ras.c       the text of ncclras, and ras_json.c its JSON
 */
#ifndef ANALYSIS_SOURCES_SCAN_H
#define ANALYSIS_SOURCES_SCAN_H

#include "analysis/input/fields.h"
#include "analysis/input/pattern.h"
#include "analysis/model/event.h"
#include "analysis/model/job.h"
#include "load.h"
#include "nccl/state.h"
#include "nccld/line.h"
#include "nccld/reader.h"
#include "states.h"

#define FROM_TIME_SIZE (sizeof "time=2026-03-01T04:00:37.123Z" - 1)

struct scan {
    struct job *job;
    struct reader *reader;
    const struct target_file *source;
    const char *file; /* Its label, which lasts as long as the job. */
    enum depth depth;

    struct step *step;      /* NULL until the first line or record that says something. */
    struct host *host;      /* The log's, if its name or a record gives one. */
    bool follows_processes; /* In a batch step's log, those two are the current process's. */
    /* Of the last `step` record. */
    struct step *log_step;
    struct host *log_host;
    int64_t component; /* Its own job's id. */
    struct buffer nodes;

    struct reader_entry entry;
    uint64_t position;    /* Counts the lines but blank ones, also those that a lone CR ends. */
    struct evidence kept; /* What scan_evidence last returned. */
    char from_time[FROM_TIME_SIZE]; /* How the last `from` record began. */
    int64_t from_ms;                /* NO_TIME until it is asked for. */

    /* Of a line of NCCL's. The line's host, pid and source are stale at level INFO. */
    struct line line;
    struct process *process;
    struct nccl_state nccl;

    /* Of other lines. */
    bool joins;                /* The file is the output of a job that has logs. */
    bool has_sole_step;        /* Those are of one step, and perhaps of the script that ran it. */
    const char *file_key;      /* The file, as `output_starts` has it. */
    struct list output_starts; /* Those that are still to come, the last first. */
    struct list *events;       /* Where they go; NULL until the first. */
    size_t first_event;        /* Of this file, in that list. */
    struct table known_events;
    struct parts parts;       /* Of the message that is being read. */
    uint64_t plain_lines;     /* Those so far that no source took for its own. */
    char last_plain_line[48]; /* The start of the last of those. */
    size_t last_plain_size;
    uint64_t watched_until; /* The last line that a source has asked to see. */
    bool claimed;           /* A source has taken the current one. */
    bool is_quotable;       /* It is a remark even so, since the rules may pass over its event. */
    struct source_states states;
};

/* Reads to the end. The parts of one log must come in order. */
void scan_file(struct scan *scan);

/* Sets `step`, if nothing has yet. */
void scan_enter_step(struct scan *scan);
/* The line shows that NCCL came up, which the logs do not tell if there are none. */
void scan_note_connected(struct scan *scan);
/* The current line, without a wrapper or a tail that makes it too long to cite. */
struct span scan_text(const struct scan *scan);
struct evidence scan_evidence(struct scan *scan);
/* When the current line was written; NO_TIME if nothing says. */
int64_t scan_time(struct scan *scan);
/* Whom the current line's prefixes name. */
struct subject scan_subject(struct scan *scan);
/* A launcher's prefixes are its own, and give only the task and host of its workers. */
struct subject scan_worker(struct scan *scan);
/* Keeps a copy, with the current line as its evidence, or counts a repeat. NULL past the limit. */
struct event *scan_add_event(struct scan *scan, struct event event);

/* records.c */
void read_record(struct scan *scan);
/* Gives the step the host list that has been read. */
void keep_node_list(struct scan *scan);
/* Of the current record, as in fields.h. */
int64_t record_number(const struct scan *scan, const char *key);
struct span record_word(const struct scan *scan, const char *key);
int64_t record_time(const struct scan *scan);
/* The current line, to last as long as `step`. A batch step's log has lines of several steps. */
struct evidence keep_line(const struct scan *scan, struct step *step);
/* The ending that the current record gives. NULL if Linux did not tell it. */
struct ending *recorded_ending(const struct scan *scan, struct step *step, struct host *host);
/* The process that the current record names. */
struct process *recorded_process(struct scan *scan);
/* The process of the log's own host. */
struct process *records_process(struct scan *scan, int64_t pid, int64_t task);

/* node_records.c. The current record's time, at which its node was alive. */
struct moment note_time(struct scan *scan);
/* Each reads the record of its name. The last is in nccl/call_records.c. */
typedef void record_reader(struct scan *scan);
record_reader read_gone, read_stuck, read_unstuck, read_idle, read_busy, read_wrote, read_suspended,
    read_resources, read_kernel, read_port, read_cut, read_calls;

/* kernel.c */
bool is_kernel_line(struct span line);

/* nccl/lines.c. False if the line is not NCCL's. */
bool read_nccl_line(struct scan *scan);
/* The process's last line came `count` more times. */
void repeat_nccl_line(struct scan *scan, struct process *process, uint64_t count);

#endif
