#!/bin/sh
# A stand-in for your program: a random walk. Usage: simulate.sh STEPS BIAS SEED
# The JSON object written to $TASKFARM_RESULT becomes columns of `taskfarm results`.
awk -v steps="$1" -v bias="$2" -v seed="$3" 'BEGIN {
    srand(seed)
    for (i = 0; i < steps; i++) {
        x += rand() < bias ? 1 : -1
        if (x > farthest) farthest = x
    }
    printf "{\"final\": %d, \"farthest\": %d}\n", x, farthest
}' | tee "${TASKFARM_RESULT:-/dev/null}"
