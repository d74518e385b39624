// A host that scores by whatever a workbench has published as feed.dsf, times `int lift()` of lift.ds.
//
// Give it the workbench's address, and its read-only token in DSVM_TOKEN. It scores one request for
// each user that it reads. The library needs the feature `follow`.

#include <stdio.h>
#include <stdlib.h>

#include "dsvm.h"

static void check(dsvm_error *error) {
    if (error) {
        fprintf(stderr, "%s\n", dsvm_error_message(error));
        dsvm_error_free(error);
        exit(1);
    }
}

static void log_status(void *log, const char *status) { fprintf(log, "%s\n", status); }

int main(int count, char **arguments) {
    const char *url = count == 2 ? arguments[1] : NULL, *token = getenv("DSVM_TOKEN");
    dsvm_engine *engine = dsvm_engine_new();
    dsvm_schema *schema = dsvm_schema_new();
    check(dsvm_schema_add(schema, "ctr", DSVM_F64, DSVM_PER_ITEM));

    dsvm_follow follow = {.url = url, .token = token, .name = "feed.dsf", .file = "feed.json"};
    follow.on_change = log_status;
    follow.data = stderr;
    dsvm_followed *feed;
    check(dsvm_follow_formulas(&follow, engine, schema, 0, 0, NULL, NULL, NULL, &feed));

    follow.name = "lift.ds";
    follow.file = "lift.json";
    follow.start_with = "int lift() { return 1; }";
    dsvm_program *program;
    dsvm_follower *follower;
    check(dsvm_follow_script(&follow, engine, &program, &follower));

    dsvm_function *lift;
    dsvm_instance *instance;
    check(dsvm_program_function(program, "int lift()", &lift));
    check(dsvm_instance_new(program, &instance));
    dsvm_scorer *scorer = dsvm_scorer_new();
    const double ctr[] = {0.25};
    const dsvm_data inputs[] = {{"ctr", DSVM_F64, DSVM_PER_ITEM, {.span = {ctr, 1}}, NULL}};
    const dsvm_batch batch = {.length = 1, .inputs = inputs, .count = 1};
    for (char user[64]; scanf("%63s", user) == 1; fflush(stdout)) {
        dsvm_scores scores;
        check(dsvm_followed_score_user(feed, scorer, user, &batch, &scores));
        dsvm_value factor;
        check(dsvm_instance_call(instance, lift, NULL, NULL, 0, &factor));
        printf("%s scores %g\n", scores.version, factor.i32 * scores.outputs[0].values[0]);
    }

    dsvm_scorer_free(scorer);
    dsvm_instance_free(instance);
    dsvm_function_free(lift);
    dsvm_follower_free(follower);
    dsvm_program_free(program);
    dsvm_followed_free(feed);
    dsvm_schema_free(schema);
    dsvm_engine_free(engine);
}
