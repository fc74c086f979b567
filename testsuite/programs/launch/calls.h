// Checks the driver calls that the simulator logs in calls.txt.
#include <stdio.h>
#include <string.h>

static int failures;

static int calls(const char *name) {
  FILE *log = fopen("calls.txt", "r");
  char line[200];
  int count = 0;
  while (log && fgets(line, sizeof line, log)) count += strstr(line, name) != NULL;
  if (log) fclose(log);
  return count;
}

#define EXPECT(condition) \
  if (!(condition)) failures++, printf("line %d: not %s\n", __LINE__, #condition)

// Also starts the log afresh.
#define EXPECT_CALLS(launches, waits, copies_in, copies_out) \
  do { \
    int got[] = {calls("LaunchKernel"), calls("Synchronize"), calls("HtoD"), calls("DtoH")}; \
    int wanted[] = {launches, waits, copies_in, copies_out}; \
    if (memcmp(got, wanted, sizeof got)) \
      failures++, printf("line %d: %d launches, %d waits, %d copies in, %d out\n", __LINE__, got[0], got[1], got[2], got[3]); \
    remove("calls.txt"); \
  } while (0)

static int verdict(void) {
  remove("calls.txt");
  puts(failures ? "FAIL" : "PASS");
  return failures != 0;
}
