/* A hint that memory will soon be read. It never faults, whatever the address. */
#ifndef prefetch
#if defined(__GNUC__) || defined(__clang__)
#define prefetch(address) __builtin_prefetch(address)
#else
#define prefetch(address) ((void)0)
#endif
#endif
