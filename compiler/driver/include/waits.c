/* Joined to each object that waits for tasks, whose calls of libgomp are pointed here. The runtime is not needed to
   link it: without one, nothing can have been deferred. */
#define STUB __attribute__((weak, visibility("hidden"))) void

void ompc_before_wait(void) __attribute__((weak));
_Bool ompc_before_dependent_task(void **) __attribute__((weak));

#define WAIT(name) \
  void GOMP_##name(void); \
  STUB ompc_stub_GOMP_##name(void) { \
    if (ompc_before_wait) ompc_before_wait(); \
    GOMP_##name(); \
  }
WAIT(taskwait)
WAIT(taskgroup_end)
WAIT(barrier)

#define WAIT_FOR(name) \
  void GOMP_##name(void **); \
  STUB ompc_stub_GOMP_##name(void **depend) { \
    if (!ompc_before_dependent_task || !ompc_before_dependent_task(depend)) GOMP_##name(depend); \
  }
WAIT_FOR(taskwait_depend)
/* Older versions of libgomp lack this one. */
#pragma weak GOMP_taskwait_depend_nowait
WAIT_FOR(taskwait_depend_nowait)

enum { HAS_DEPENDENCES = 8 };
void GOMP_task(void *, void *, void *, long, long, _Bool, unsigned, void **, int, void *);

STUB ompc_stub_GOMP_task(void *run, void *data, void *copy, long size, long align, _Bool is_deferred, unsigned flags,
                         void **depend, int priority, void *detach) {
  if (!(flags & HAS_DEPENDENCES) || !ompc_before_dependent_task || !ompc_before_dependent_task(depend))
    GOMP_task(run, data, copy, size, align, is_deferred, flags, depend, priority, detach);
}
