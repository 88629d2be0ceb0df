/* What the macros of tracecore.h expand to. */
#ifndef TRACECORE_MACROS_H
#define TRACECORE_MACROS_H

#ifdef __cplusplus
extern "C" {
#endif

/* `tag` is a site's address, plus 1 for an end. */
TRACECORE_CALL_(tracecore_edge_(uintptr_t tag))
TRACECORE_CALL_(tracecore_begin_value_(tracecore_span site, int64_t value))
TRACECORE_CALL_(tracecore_begin_values_(tracecore_span site, const tracecore_value *values, size_t count))
TRACECORE_CALL_(tracecore_instant_(tracecore_span site))
TRACECORE_CALL_(tracecore_instant_value_(tracecore_span site, int64_t value))
TRACECORE_CALL_(tracecore_instant_values_(tracecore_span site, const tracecore_value *values, size_t count))
TRACECORE_CALL_(tracecore_counter_(tracecore_span site, int64_t value))
TRACECORE_CALL_(tracecore_counter_float_(tracecore_span site, float value))
/* Says that the running task's next wait for a notification is really a wait for `object`. FreeRTOS's stream buffers
 * block in that way. */
TRACECORE_CALL_(tracecore_announce_wait_(int reason, uintptr_t object))
TRACECORE_CALL_(tracecore_interrupts_on_near_(uintptr_t address))
TRACECORE_CALL_(tracecore_sample_exception_(uintptr_t exit, uintptr_t main_stack))

#if defined(TRACECORE_OFF)
#define TRACECORE_IS_ON_ false
#elif defined(TRACECORE_DOMAIN)
/* Each file of the domain defines the domain's switch as a weak symbol, and the linker keeps one. It is put in .data
 * because a boot loader may record before it has cleared .bss. */
#define TRACECORE_SWITCH_ TRACECORE_JOIN_(tracecore_disabled_, TRACECORE_DOMAIN)
__attribute__((weak, section(".data.tracecore_domains"))) volatile bool TRACECORE_SWITCH_ = false;
#define TRACECORE_IS_ON_ (!TRACECORE_SWITCH_)
#else
extern volatile bool tracecore_disabled_;
#define TRACECORE_IS_ON_ (!tracecore_disabled_)
#endif

#ifdef __cplusplus
}
#endif

#ifdef TRACECORE_OFF
#define TRACECORE_ENABLE_DOMAIN_(domain, enabled) ((void)(enabled))
#else
#define TRACECORE_ENABLE_DOMAIN_(domain, enabled) \
    do { \
        extern volatile bool tracecore_switch_of_##domain __asm__("tracecore_disabled_" #domain); \
        tracecore_switch_of_##domain = !(enabled); \
    } while (0)
#endif

#define TRACECORE_POINT_(kind, name, labels, record) \
    do { \
        TRACECORE_SITE_(site_, kind, name, labels); \
        if (TRACECORE_IS_ON_) { \
            record; \
        } \
    } while (0)

#define TRACECORE_SCOPE_(span, site, name) \
    TRACECORE_SITE_(site, TRACECORE_SPAN_, name, ""); \
    TRACECORE_UNTIL_END_(tracecore_leave_) tracecore_span span = tracecore_begin_(site)

TRACECORE_INLINE_ tracecore_span tracecore_begin_(tracecore_span site)
{
    if (!TRACECORE_IS_ON_) {
        return NULL;
    }
    tracecore_edge_((uintptr_t)site);
    return site;
}

TRACECORE_INLINE_ void tracecore_span_end(tracecore_span span)
{
    if (span != NULL) {
        tracecore_edge_((uintptr_t)span + 1);
    }
}

TRACECORE_INLINE_ void tracecore_leave_(const tracecore_span *span)
{
    tracecore_span_end(*span);
}

TRACECORE_INLINE_ const char *tracecore_enter_named_(const char *name)
{
    if (!TRACECORE_IS_ON_ || name == NULL) {
        return NULL;
    }
    tracecore_named_begin(name);
    return name;
}

TRACECORE_INLINE_ void tracecore_leave_named_(const char *const *name)
{
    if (*name != NULL) {
        tracecore_named_end(*name);
    }
}

TRACECORE_INLINE_ void tracecore_leave_cycle_(const int *unused)
{
    (void)unused;
    tracecore_cycle_end();
}

TRACECORE_INLINE_ __attribute__((always_inline)) uintptr_t tracecore_here(void)
{
    uintptr_t here = 0;
#if defined(TRACECORE_OFF)
#elif defined(__riscv)
    __asm__ volatile("auipc %0, 0\n addi %0, %0, 4" : "=r"(here));
#elif defined(__arm__)
    __asm__ volatile("mov %0, pc\n nop" : "=r"(here));
#elif defined(__aarch64__)
    __asm__ volatile("adr %0, . + 4" : "=r"(here));
#elif defined(__x86_64__)
    __asm__ volatile("lea 0(%%rip), %0" : "=r"(here));
#endif
    return here;
}

/* It records its own address. A sampling interrupt that was held off fires just after it, and the host charges such
 * a sample to the code that masked interrupts. */
TRACECORE_INLINE_ __attribute__((always_inline)) void tracecore_interrupts_on(void)
{
    tracecore_interrupts_on_near_(tracecore_here());
}

/* The second instruction of TRACECORE_SAMPLE_TRAP, which gives a word whose bit 8 is clear for a sample of user
 * mode. For sepc that is the SPP bit of sstatus. For mepc the bit is always set: beneath a machine-mode kernel,
 * user-mode tasks are part of the same ELF. */
#define TRACECORE_STATUS_FOR_sepc_ "csrr %1, sstatus"
#define TRACECORE_STATUS_FOR_mepc_ "li %1, 0x100"

/* Only at a handler's first instruction do LR and SP say where the exception frame is. So the handler is a naked
 * function that passes both to a C function, which takes the sample and then runs the application's block. */
#define TRACECORE_SAMPLING_HANDLER_(name) \
    static void name##_rearm_(void); \
    TRACECORE_C_LINKAGE_ void name##_sample_(uintptr_t exit, uintptr_t main_stack); \
    __attribute__((used)) void name##_sample_(uintptr_t exit, uintptr_t main_stack) \
    { \
        tracecore_sample_exception_(exit, main_stack); \
        name##_rearm_(); \
    } \
    TRACECORE_C_LINKAGE_ __attribute__((naked, no_instrument_function)) void name(void); \
    void name(void) \
    { \
        __asm__ volatile("mov r0, lr\n mov r1, sp\n ldr r3, =" #name "_sample_\n bx r3\n .ltorg"); \
    } \
    static void name##_rearm_(void)

/* An interrupt leaves `depth` as it found it, so one variable is enough for a task and the handlers that interrupt
 * it. */
#define TRACECORE_FUNCTION_HOOKS_(depth, limit) \
    TRACECORE_C_LINKAGE_ __attribute__((no_instrument_function, used)) void __cyg_profile_func_enter(void *function, void *caller) \
    { \
        (void)caller; \
        if ((depth)++ < (limit)) { \
            tracecore_function_enter((uintptr_t)function); \
        } \
    } \
    TRACECORE_C_LINKAGE_ __attribute__((no_instrument_function, used)) void __cyg_profile_func_exit(void *function, void *caller) \
    { \
        (void)caller; \
        if (--(depth) < (limit)) { \
            tracecore_function_exit((uintptr_t)function); \
        } \
    }

#endif
