/* A hint that memory will soon be read. It never faults, whatever the address.
 * It fills the second-level cache, which can wait on many more lines at once than the first. */
#ifndef prefetch
#if defined(__GNUC__) || defined(__clang__)
#define prefetch(address) __builtin_prefetch(address, 0, 2)
#define prefetch_to_write(address) __builtin_prefetch(address, 1, 3)
#else
#define prefetch(address) ((void)0)
#define prefetch_to_write(address) ((void)0)
#endif
#endif
