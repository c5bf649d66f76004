/* Rows in the form of sacct's and squeue's, for what the throw-away cluster cannot bring about. */
#include "unit.h"

#include "analysis/sources/slurm/slurm.h"

static struct job_states states;

static const struct job_state *read_rows(const char *from_sacct, const char *from_squeue)
{
    struct list found = {0};

    job_states_add_rows(&states, span_of(from_sacct), "sacct", &found);
    job_states_add_rows(&states, span_of(from_squeue), "squeue", &found);
    ck_assert_uint_eq(found.count, 1);
    return list_first(&found);
}

START_TEST(a_failed_node_stays_with_its_attempt)
{
    const struct job_state *state = read_rows("7|5_2|1000|NODE_FAIL|100|110|200|p|gpu-[2-3]|gpu-3\n"
                                              "7|5_2|1000|RUNNING|201|330|Unknown|\n",
                                              "7|5_2|1000|COMPLETED|201|330|400|1\n");
    const struct attempt *first = list_first(&state->attempts);

    ck_assert_str_eq(state->label, "5_2");
    ck_assert_uint_eq(state->attempts.count, 2);
    ck_assert_str_eq(first->failed_node, "gpu-3");
    ck_assert_str_eq(first->evidence.text, "State=NODE_FAIL FailedNode=gpu-3");
    ck_assert_str_eq(job_state_last_attempt(state)->state, "COMPLETED");
    ck_assert_str_eq(job_state_last_attempt(state)->failed_node, "");
}
END_TEST

START_TEST(an_earlier_job_with_the_id_is_no_attempt)
{
    static const char *const rows[] = {
        "7|7|1000|FAILED|100|110|200|\n7|7|1000|COMPLETED|900|910|990|\n",
        "7|7|1000|NODE_FAIL|100|110|200|p|gpu-[2-3]|gpu-3\n7|7|1000|COMPLETED|900000|900010|900090|"
        "\n",
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct job_state *state = read_rows(rows[i], "");

        ck_assert_uint_eq(state->attempts.count, 1);
        ck_assert_str_eq(job_state_last_attempt(state)->state, "COMPLETED");
    }
}
END_TEST

START_TEST(a_job_that_shrinks_has_one_attempt)
{
    const struct job_state *state =
        read_rows("7|7|1000|RESIZING|100|110|200\n7|7|1000|CANCELLED by 0|200|200|300\n", "");

    ck_assert_uint_eq(state->attempts.count, 1);
    ck_assert_int_eq(job_state_last_attempt(state)->start_ms, 110000);
    ck_assert_str_eq(job_state_last_attempt(state)->state, "CANCELLED");
}
END_TEST

START_TEST(each_command_fills_in_what_the_other_lacks)
{
    const struct job_state *state =
        read_rows("7|7|1000|TIMEOUT|100|110|200\n", "7|7|1000|COMPLETING|100|110|200|0\n");

    ck_assert_str_eq(job_state_last_attempt(state)->state, "TIMEOUT");
    state =
        read_rows("7|7|0|FAILED|100|110|111|p|a1\n", "7|7|1000|FAILED|100|110|111|0|1|p|a[1-4]\n");
    ck_assert_ptr_nonnull(strstr(job_state_last_attempt(state)->nodes, "a[1-4]"));
    /* This is sacct's row for a task that has only just begun. */
    state = read_rows("7|7|0|PENDING|100|110|Unknown\n", "7|5_2|1000|RUNNING|100|110|9999|0\n");
    ck_assert_int_eq(state->uid, 1000);
    ck_assert_str_eq(state->label, "5_2");
    ck_assert_int_eq(job_state_last_attempt(state)->end_ms, NO_TIME);
}
END_TEST

const char *unit_register(TCase *tests)
{
    tcase_add_test(tests, a_failed_node_stays_with_its_attempt);
    tcase_add_test(tests, an_earlier_job_with_the_id_is_no_attempt);
    tcase_add_test(tests, a_job_that_shrinks_has_one_attempt);
    tcase_add_test(tests, each_command_fills_in_what_the_other_lacks);
    return "job_state";
}
