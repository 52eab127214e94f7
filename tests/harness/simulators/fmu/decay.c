/* An FMU for FMI 2 and 3. Its state follows x' = -rate x from x = 1, and
   distance = 36 + (gain - 3)^2 + 400 (hold - 0.05)^2. `fault` makes it misbehave. */
#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

enum { GAIN, HOLD, FAULT, RATE, X, DISTANCE, TIME, COUNT };
enum { NONE, FAIL, NOT_A_NUMBER, HANG, DIE, STOP_EARLY, DISCARD_STEP, RETURN_EARLY, LEAK, CLIP };
enum { OK, WARNING, DISCARD, ERROR };

static double *create(void) {
    double *v = calloc(COUNT, sizeof(double));
    v[GAIN] = 1, v[HOLD] = 0.02, v[RATE] = 2, v[X] = 1;
    return v;
}

static int get(double *v, const unsigned *refs, size_t count, double *values) {
    v[DISTANCE] = 36 + pow(v[GAIN] - 3, 2) + 400 * pow(v[HOLD] - 0.05, 2);
    if (v[FAULT] == NOT_A_NUMBER) v[DISTANCE] = NAN;
    for (size_t i = 0; i < count; i++) values[i] = v[refs[i]];
    return OK;
}

static int set(double *v, const unsigned *refs, size_t count, const double *values) {
    for (size_t i = 0; i < count; i++) v[refs[i]] = values[i];
    return OK;
}

static int initialise(double *v) {
    pthread_key_t key;
    if (v[FAULT] == CLIP) v[GAIN] = fmin(v[GAIN], 5);
    if (v[FAULT] != LEAK) return OK;
    for (int i = 0; i < 300; i++)
        if (pthread_key_create(&key, NULL)) abort();
    v[X] = rand();
    return OK;
}

/* The faults from STOP_EARLY to RETURN_EARLY get no further than 0.5 s. */
static int step(double *v, double h) {
    if (v[FAULT] == FAIL) return ERROR;
    if (v[FAULT] == HANG) sleep(1000);
    if (v[FAULT] == DIE) _exit(1);
    bool is_cut = v[FAULT] >= STOP_EARLY && v[FAULT] <= RETURN_EARLY && v[TIME] + h > 0.501;
    if (is_cut) h = 0.5 - v[TIME];
    v[X] *= exp(-v[RATE] * h);
    v[TIME] += h;
    return is_cut ? DISCARD : OK;
}

void *fmi2Instantiate() { return create(); }
void fmi2FreeInstance(void *v) { free(v); }
int fmi2GetReal(void *v, unsigned *refs, size_t n, double *x) { return get(v, refs, n, x); }
int fmi2SetReal(void *v, unsigned *refs, size_t n, double *x) { return set(v, refs, n, x); }
int fmi2DoStep(void *v, double t, double h, int final) { return step(v, h); }
int fmi2SetupExperiment(double *v, int has, double tolerance, double t) { return v[TIME] = t, OK; }
int fmi2ExitInitializationMode(void *v) { return initialise(v); }
int fmi2GetBooleanStatus(double *v, int kind, int *end) { return *end = v[FAULT] == STOP_EARLY, OK; }
int fmi2GetRealStatus(double *v, int kind, double *time) { return *time = v[TIME], OK; }

/* Model exchange. */
int fmi2GetContinuousStates(double *v, double *x) { return *x = v[X], OK; }
int fmi2SetContinuousStates(double *v, double *x) { return v[X] = *x, OK; }
int fmi2GetDerivatives(double *v, double *slope) { return *slope = -v[RATE] * v[X], OK; }
int fmi2GetNominalsOfContinuousStates(double *v, double *x) { return *x = 1, OK; }

void *fmi3InstantiateCoSimulation() { return create(); }
void fmi3FreeInstance(void *v) { free(v); }
int fmi3GetFloat64(void *v, unsigned *refs, size_t n, double *x) { return get(v, refs, n, x); }
int fmi3SetFloat64(void *v, unsigned *refs, size_t n, double *x) { return set(v, refs, n, x); }
int fmi3EnterInitializationMode(double *v, bool has, double tolerance, double t) {
    return v[TIME] = t, OK;
}
int fmi3ExitInitializationMode(void *v) { return initialise(v); }
int fmi3DoStep(double *v, double t, double h, bool final, bool *event, bool *terminate,
               bool *early, double *time) {
    int status = step(v, h);
    *terminate = status == DISCARD && v[FAULT] == STOP_EARLY;
    *early = status == DISCARD && v[FAULT] == RETURN_EARLY;
    *event = false, *time = v[TIME];
    return *terminate || *early ? OK : status;
}
