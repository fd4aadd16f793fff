// Provides: clc_timed_run clc_has_x86_64_v3 clc_has_x86_64_v4
// What the driver calls in every library.

#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable

typedef struct {
  void (*run)(const void *block, void *scratch, long first, long end);
  long end, step, threads, microseconds, is_helper;
} Work;

// What the threads of one launch share. The caller sets `is_stopped` when it is back in Python for good.
typedef struct {
  long taken, finished, is_stopped, busy_nanoseconds;
  long step; // Replaces the work's, once a span has taken much of a turn.
  long number, *latest; // Of this launch, and of the last one whose caller has let go of the GIL.
} Progress;

#define READ(word) __atomic_load_n(&(word), __ATOMIC_ACQUIRE)

static ulong clock_ticks(void) {
  ulong low, high = 0;
#ifdef __aarch64__
  __asm__ volatile("mrs %0, cntvct_el0" : "=r"(low));
#else
  __asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
#endif
  return high << 32 | low;
}

static void relax(void) {
#ifdef __aarch64__
  __asm__ volatile("yield");
#else
  __asm__ volatile("pause");
#endif
}

static ulong ticks_per_second(void) {
  ulong ticks = 3000000000; // On x86-64 that is right within a factor of two or so, which is enough.
#ifdef __aarch64__
  __asm__("mrs %0, cntfrq_el0" : "=r"(ticks));
#endif
  return ticks;
}

// Takes spans of groups and runs them, until none is left or the time is up. The first has `step` groups. While they
// take only microseconds it takes more at once, since that makes for longer rows, but fewer towards the end, so that the
// threads finish together. Returns how many groups are finished. A thread that runs alone needs no `shared`.
__attribute__((visibility("default"))) long clc_timed_run(const void *block, void *scratch, const Work *work,
                                                          Progress *shared) {
  Progress own = {0}, *progress = shared ? shared : &own;
  if (shared && !work->is_helper)
    __atomic_store_n(shared->latest, shared->number, __ATOMIC_RELEASE);
  ulong start = clock_ticks(), ticks = work->microseconds * ticks_per_second() / 1000000;
  ulong now = start, brief = ticks_per_second() / 50000; // 20,000 ns.
  long usual = READ(progress->step) ?: work->step, least = (usual + 3) / 4, step = usual;
  while (now - start < ticks && !READ(progress->is_stopped)) {
    long share = (work->end - READ(progress->taken)) / (2 * work->threads - 1);
    long count = share < least ? least : share < step ? share : step;
    long first = __atomic_fetch_add(&progress->taken, count, __ATOMIC_RELAXED);
    if (first >= work->end) {
      // The others are about to finish too, and another launch may well follow. Waking from sleep would take longer.
      while ((work->is_helper ? READ(*progress->latest) <= progress->number : READ(progress->finished) < work->end) &&
             clock_ticks() - now < 4 * brief)
        relax();
      break;
    }
    count = count < work->end - first ? count : work->end - first;
    work->run(block, scratch, first, first + count);
    ulong before = now;
    now = clock_ticks();
    __atomic_fetch_add(&progress->busy_nanoseconds, (now - before) * 20000 / brief, __ATOMIC_RELAXED);
    __atomic_fetch_add(&progress->finished, count, __ATOMIC_RELEASE);
    if (now - before > ticks / 2)
      __atomic_store_n(&progress->step, 1 + count * (ticks / 2) / (now - before), __ATOMIC_RELAXED);
    step = now - before > 4 * brief ? usual : now - before < brief && step < 16 * work->step ? 2 * step : step;
  }
  return READ(progress->finished);
}

#ifdef __x86_64__
// The driver asks these before it runs AVX2 or AVX-512 code, so they must need nothing past the baseline.
#define BASELINE __attribute__((target("arch=x86-64")))
#define CPUID(leaf, r) __asm__("cpuid" : "=a"(r[0]), "=b"(r[1]), "=c"(r[2]), "=d"(r[3]) : "a"(leaf), "c"(0))
#define HAS(word, bits) (((word) & (bits)) == (bits))

BASELINE __attribute__((visibility("default"))) int clc_has_x86_64_v3(void) {
  enum { SSE3 = 1, SSSE3 = 1 << 9, FMA = 1 << 12, CX16 = 1 << 13, SSE41 = 1 << 19, SSE42 = 1 << 20 };
  enum { MOVBE = 1 << 22, POPCNT = 1 << 23, OSXSAVE = 1 << 27, AVX = 1 << 28, F16C = 1 << 29 };
  enum { BMI1 = 1 << 3, AVX2 = 1 << 5, BMI2 = 1 << 8, LZCNT = 1 << 5, SAVES_XMM_AND_YMM = 6 };
  uint top[4], basic[4], structured[4], extended[4], saved, saved_high;

  CPUID(0, top);
  CPUID(1, basic);
  if (top[0] < 7 || !HAS(basic[2], SSE3 | SSSE3 | FMA | CX16 | SSE41 | SSE42 | MOVBE | POPCNT | OSXSAVE | AVX | F16C))
    return 0;
  CPUID(7, structured);
  CPUID(0x80000001, extended);
  __asm__ volatile("xgetbv" : "=a"(saved), "=d"(saved_high) : "c"(0));
  return HAS(saved, SAVES_XMM_AND_YMM) && HAS(structured[1], BMI1 | AVX2 | BMI2) && HAS(extended[2], LZCNT);
}

BASELINE __attribute__((visibility("default"))) int clc_has_x86_64_v4(void) {
  enum { F = 1 << 16, DQ = 1 << 17, CD = 1 << 28, BW = 1 << 30, SAVES_MASKS_AND_ZMM = 0xe0 };
  const uint VL = 1u << 31;
  uint structured[4], saved, saved_high;

  if (!clc_has_x86_64_v3())
    return 0;
  CPUID(7, structured);
  __asm__ volatile("xgetbv" : "=a"(saved), "=d"(saved_high) : "c"(0));
  return HAS(saved, SAVES_MASKS_AND_ZMM) && HAS(structured[1], F | DQ | CD | BW | VL);
}
#endif
