// Each kernel is built twice, with the fault and with it mended. A comment `// error: PATTERN` marks the line that the
// report must start with, and `// note: PATTERN` another that it must have. With `// race` or `// either` the marked lines
// may come in any order. test_faults.py makes the arguments by their names, and runs two groups of 128 work-items. The
// plain arrays have 256 elements, and `n` is 256.
#if MENDED
#define EITHER(faulty, mended) mended
#define MEND(...) __VA_ARGS__
#else
#define EITHER(faulty, mended) faulty
#define MEND(...)
#endif

#define GLOBAL_ID ((int)get_global_id(0))
#define LOCAL_ID ((int)get_local_id(0))
#define GROUP_ID ((int)get_group_id(0))
