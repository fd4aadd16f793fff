// A Linux program with no C library. It fills `memory` from standard input, makes the call that the first five words
// describe, and prints the memory. The linker puts `memory` at BASE and lets it be executed.

static long transfer(int writing, char *at, long size) {
#ifdef __aarch64__
  register long number __asm__("x8") = 63 + writing, result __asm__("x0") = writing;
  register long address __asm__("x1") = (long)at, count __asm__("x2") = size;
  __asm__ volatile("svc 0" : "+r"(result) : "r"(number), "r"(address), "r"(count) : "memory");
#else
  long result = writing;
  __asm__ volatile("syscall" : "+a"(result) : "D"((long)writing), "S"(at), "d"(size) : "rcx", "r11", "memory");
#endif
  return result;
}

// Returns how many bytes there were.
static long transfer_all(int writing, char *at, long most) {
  long size = 0;
  for (long done; size < most && (done = transfer(writing, at + size, most - size)) > 0;)
    size += done;
  return size;
}

long memory[SIZE / sizeof(long)];

__attribute__((force_align_arg_pointer)) void _start(void) {
  long size = transfer_all(0, (char *)memory, SIZE);
  ((CONVENTION void (*)(long, long, long, long))memory[0])(memory[1], memory[2], memory[3], memory[4]);
  transfer_all(1, (char *)memory, size);
#ifdef __aarch64__
  __asm__ volatile("mov x0, 0; mov x8, 93; svc 0");
#else
  __asm__ volatile("syscall" : : "a"(60), "D"(0));
#endif
}
