/* Turns a tracepoint's values into an array of tracecore_value, by their types. */
#ifndef TRACECORE_VALUES_H
#define TRACECORE_VALUES_H

enum {
    TRACECORE_SIGNED_,
    TRACECORE_UNSIGNED_,
    TRACECORE_FLOAT_,
    TRACECORE_DOUBLE_,
    TRACECORE_BOOL_,
    TRACECORE_STRING_,
    TRACECORE_ADDRESS_,
    TRACECORE_FLOW_START_,
    TRACECORE_FLOW_END_
};

#define TRACECORE_VALUE_OF_(function, type, kind, bits) \
    TRACECORE_INLINE_ tracecore_value function(type given) \
    { \
        tracecore_value value = {kind, (uint64_t)(bits)}; \
        return value; \
    }

/* The bits of a float or a double. They are copied and not converted, so that a core with no FPU needs no
 * floating-point routines. */
TRACECORE_INLINE_ uint64_t tracecore_bits_(const void *number, size_t bytes)
{
    uint64_t bits = 0;
    __builtin_memcpy(&bits, number, bytes);
    return bits;
}

TRACECORE_VALUE_OF_(tracecore_signed_, int64_t, TRACECORE_SIGNED_, given)
TRACECORE_VALUE_OF_(tracecore_unsigned_, uint64_t, TRACECORE_UNSIGNED_, given)
TRACECORE_VALUE_OF_(tracecore_float_, float, TRACECORE_FLOAT_, tracecore_bits_(&given, sizeof given))
TRACECORE_VALUE_OF_(tracecore_double_, double, TRACECORE_DOUBLE_, tracecore_bits_(&given, sizeof given))
TRACECORE_VALUE_OF_(tracecore_bool_, bool, TRACECORE_BOOL_, given)
TRACECORE_VALUE_OF_(tracecore_string_, const char *, TRACECORE_STRING_, (uintptr_t)given)
TRACECORE_VALUE_OF_(tracecore_address, uintptr_t, TRACECORE_ADDRESS_, given)
TRACECORE_VALUE_OF_(tracecore_flow_start, uint64_t, TRACECORE_FLOW_START_, given)
TRACECORE_VALUE_OF_(tracecore_flow_end, uint64_t, TRACECORE_FLOW_END_, given)
TRACECORE_VALUE_OF_(tracecore_same_, tracecore_value, given.kind_, given.bits_)

#ifdef __cplusplus
extern "C++" {
#define TRACECORE_OVERLOAD_(type, function) \
    TRACECORE_INLINE_ tracecore_value tracecore_value_(type given) { return function(given); }
TRACECORE_OVERLOAD_(int, tracecore_signed_)
TRACECORE_OVERLOAD_(long, tracecore_signed_)
TRACECORE_OVERLOAD_(long long, tracecore_signed_)
TRACECORE_OVERLOAD_(unsigned, tracecore_unsigned_)
TRACECORE_OVERLOAD_(unsigned long, tracecore_unsigned_)
TRACECORE_OVERLOAD_(unsigned long long, tracecore_unsigned_)
TRACECORE_OVERLOAD_(float, tracecore_float_)
TRACECORE_OVERLOAD_(double, tracecore_double_)
TRACECORE_OVERLOAD_(bool, tracecore_bool_)
TRACECORE_OVERLOAD_(const char *, tracecore_string_)
TRACECORE_OVERLOAD_(tracecore_value, tracecore_same_)
/* Without this, a pointer that is not a string would silently convert to bool. To record one, use tracecore_address. */
tracecore_value tracecore_value_(const void *) = delete;
}
#else
#define tracecore_value_(given) \
    __extension__ _Generic((given), \
        unsigned long: tracecore_unsigned_, unsigned long long: tracecore_unsigned_, \
        float: tracecore_float_, double: tracecore_double_, bool: tracecore_bool_, \
        char *: tracecore_string_, const char *: tracecore_string_, \
        tracecore_value: tracecore_same_, default: tracecore_signed_)(given)
#endif

#define TRACECORE_FIFTH_(a, b, c, d, fifth, ...) fifth
#define TRACECORE_BY_COUNT_(stem, ...) TRACECORE_FIFTH_(__VA_ARGS__, stem##4_, stem##3_, stem##2_, stem##1_, unused)

#define TRACECORE_LABELS_(...) TRACECORE_BY_COUNT_(TRACECORE_LABELS_, __VA_ARGS__)(__VA_ARGS__)
#define TRACECORE_LABELS_1_(a) #a
#define TRACECORE_LABELS_2_(a, b) #a "\n" #b
#define TRACECORE_LABELS_3_(a, b, c) #a "\n" #b "\n" #c
#define TRACECORE_LABELS_4_(a, b, c, d) #a "\n" #b "\n" #c "\n" #d

#define TRACECORE_LIST_1_(a) tracecore_value_(a)
#define TRACECORE_LIST_2_(a, b) tracecore_value_(a), tracecore_value_(b)
#define TRACECORE_LIST_3_(a, b, c) tracecore_value_(a), TRACECORE_LIST_2_(b, c)
#define TRACECORE_LIST_4_(a, b, c, d) tracecore_value_(a), TRACECORE_LIST_3_(b, c, d)

#define TRACECORE_WITH_VALUES_(is_wanted, record, site, ...) \
    do { \
        if (is_wanted) { \
            const tracecore_value values_[] = {TRACECORE_BY_COUNT_(TRACECORE_LIST_, __VA_ARGS__)(__VA_ARGS__)}; \
            record(site, values_, sizeof values_ / sizeof values_[0]); \
        } \
    } while (0)

#endif
