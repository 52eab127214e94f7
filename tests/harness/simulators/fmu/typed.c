/* An FMI 3 FMU with arrays and several types, as in typed.xml: y = A u, and `time` is 42. */
#include <stdbool.h>
#include <stdint.h>
#include <stddef.h>

enum { A, U, Y, TIME, GEARS, ON, MODE, ORDER, N, COUNT };
enum { OK, ERROR = 3 };

static const size_t sizes[COUNT] = {6, 3, 2, 1, 2, 1, 1, 1, 1};
static double v[COUNT][6] = {{1, 2, 3, 4, 5, 6}, {10, 10, 10}, {0}, {42}, {1, 2}, {0}, {1}, {1}, {3}};
static bool is_configuring;

#define COPY(statement)                                                  \
    size_t k = 0;                                                        \
    for (size_t r = 0; r < n; r++)                                       \
        for (size_t i = 0; i < sizes[refs[r]]; i++, k++) statement;      \
    return k == count ? OK : ERROR;
#define ARGUMENTS(type) void *self, unsigned *refs, size_t n, type *x, size_t count
#define GET COPY(x[k] = v[refs[r]][i])
#define SET COPY(v[refs[r]][i] = x[k])

int fmi3GetFloat64(ARGUMENTS(double)) { GET }
int fmi3SetFloat64(ARGUMENTS(double)) { SET }
int fmi3GetInt8(ARGUMENTS(int8_t)) { GET }
int fmi3SetInt8(ARGUMENTS(int8_t)) { SET }
int fmi3GetBoolean(ARGUMENTS(bool)) { GET }
int fmi3SetBoolean(ARGUMENTS(bool)) { SET }
int fmi3GetInt64(ARGUMENTS(int64_t)) { GET }
int fmi3SetInt64(ARGUMENTS(int64_t)) { SET }
int fmi3GetUInt64(ARGUMENTS(uint64_t)) { GET }
int fmi3SetUInt64(ARGUMENTS(uint64_t)) {
    if (!is_configuring) return ERROR;
    SET
}

void *fmi3InstantiateCoSimulation() { return v; }
int fmi3EnterConfigurationMode() { return is_configuring = true, OK; }
int fmi3ExitConfigurationMode() { return is_configuring = false, OK; }
int fmi3DoStep() {
    v[Y][0] = v[Y][1] = 0;
    for (int i = 0; i < 6; i++) v[Y][i / 3] += v[A][i] * v[U][i % 3];
    return OK;
}
