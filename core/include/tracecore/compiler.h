/* The macros with which tracecore.h declares its functions: TRACECORE_CALL_ for one that returns nothing, and
 * TRACECORE_ASK_ for one with a result. With TRACECORE_OFF, each function is an inline one that does nothing and
 * returns `when_off`, so calls are still type-checked and no library is needed. */
#ifndef TRACECORE_COMPILER_H
#define TRACECORE_COMPILER_H

#define TRACECORE_INLINE_ static inline __attribute__((no_instrument_function, unused))

#ifdef TRACECORE_OFF
#define TRACECORE_STUB_(definition) \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wunused-parameter\"") \
    TRACECORE_INLINE_ definition _Pragma("GCC diagnostic pop")
#define TRACECORE_CALL_(function) TRACECORE_STUB_(void function {})
#define TRACECORE_ASK_(type, function, when_off) TRACECORE_STUB_(type function { return when_off; })
#else
#define TRACECORE_CALL_(function) void function;
#define TRACECORE_ASK_(type, function, when_off) type function;
#endif

#ifdef __cplusplus
#define TRACECORE_C_LINKAGE_ extern "C"
#else
#define TRACECORE_C_LINKAGE_
#endif

#define TRACECORE_JOIN_NOW_(first, second) first##second
#define TRACECORE_JOIN_(first, second) TRACECORE_JOIN_NOW_(first, second)
#define TRACECORE_QUOTE_NOW_(word) #word
#define TRACECORE_QUOTE_(word) TRACECORE_QUOTE_NOW_(word)
#define TRACECORE_UNIQUE_(stem) TRACECORE_JOIN_(stem, __LINE__)
/* On a variable: `function` gets its address when the block ends. */
#define TRACECORE_UNTIL_END_(function) __attribute__((cleanup(function), unused))

#endif
