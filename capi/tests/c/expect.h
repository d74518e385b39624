// Checks what a function of dsvm returns.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dsvm.h"

#define OK(call) expect(call, DSVM_KIND_NONE, "", __LINE__)
#define FAILS(call, kind, text) expect(call, DSVM_KIND_##kind, text, __LINE__)

static void expect(dsvm_error *error, dsvm_kind kind, const char *text, int line) {
    const char *message = dsvm_error_message(error);
    if (dsvm_error_kind(error) != kind || !strstr(message, text)) {
        fprintf(stderr, "line %d: got kind %d: %s\n", line, dsvm_error_kind(error), message);
        exit(1);
    }
    dsvm_error_free(error);
}
