/* tracecore for C99 and C++11, with GCC or Clang. docs/c.md is the guide.
 *
 * Whatever records may be called from any context, and never blocks. It masks no interrupt, except
 * for a few instructions on a core without compare-and-swap, such as a Cortex-M0.
 * Before tracecore_start it does nothing. When the ring is full, the event is dropped and counted.
 * Define TRACECORE_OFF to compile every call out. Names that end in _ are for the macros. */
#ifndef TRACECORE_H
#define TRACECORE_H

#ifdef __ASSEMBLER__
#include "tracecore/assembly.h"
#else

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tracecore/compiler.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The clock ---- */

/* Starts recording. `hz` is the clock's rate, unless CLOCK_HZ or a recorder in Rust has given one.
 * For CLOCK sbi, here and below, it is the timebase: the rate of `time`. */
TRACECORE_CALL_(tracecore_start(uint64_t hz))
/* Call it on each other core, after tracecore_start and before that core records. */
TRACECORE_CALL_(tracecore_start_core(void))
/* The clock counts at `hz` from now on. */
TRACECORE_CALL_(tracecore_set_rate(uint64_t hz))
/* For a clock that wraps within seconds: call it from a periodic interrupt, at least twice a wrap. */
TRACECORE_CALL_(tracecore_heartbeat(void))
/* The clock's ticks, with its wraps counted. It is 0 before the start. */
TRACECORE_ASK_(uint64_t, tracecore_now(void), 0)
/* How many of those ticks pass in so many nanoseconds. It is 0 until the rate is known. */
TRACECORE_ASK_(uint64_t, tracecore_ticks_in(uint64_t nanoseconds), 0)
/* With a REFERENCE or CLOCK sbi, a core that neither idles nor polls calls it a few times a second. */
TRACECORE_CALL_(tracecore_pair_clocks(void))
/* It exists with CLOCK shared_systick. Call it first in the SysTick handler, before anything records. */
TRACECORE_CALL_(tracecore_systick(void))

/* The application defines these, for CLOCK function, for REFERENCE function, for several CORES and for WRITE_BACK.
 * They must not record. */
uint64_t tracecore_read_clock(void);
uint64_t tracecore_read_reference(void);
size_t tracecore_core_id(void);
void tracecore_write_back(const void *start, size_t bytes);

/* ---- The drain: one context at a time may use it ---- */

/* Takes up to `length` bytes, and returns how many. With 0 it says that it is not ready, and with
 * TRACECORE_WRITE_FAILED that it gives up. Nothing is lost: the next call carries on at that byte. */
typedef size_t (*tracecore_writer)(void *context, const uint8_t *bytes, size_t length);
#define TRACECORE_WRITE_FAILED SIZE_MAX

/* A later release may add to these. */
enum {
    TRACECORE_POLL_IDLE = 0,    /* nothing is due */
    TRACECORE_POLL_SENT = 1,    /* a packet went out, and there may be more */
    TRACECORE_POLL_BLOCKED = 2, /* the writer is not ready */
    TRACECORE_POLL_STALLED = 3, /* the next record's writer was preempted */
    TRACECORE_POLL_FAILED = 4   /* the writer gave up, or Rust code has taken the drain */
};

/* Sends at most one packet, and never waits. */
TRACECORE_ASK_(int, tracecore_poll(tracecore_writer writer, void *context), TRACECORE_POLL_IDLE)
/* Sends all that is recorded and the final counts, and waits for the writer. It returns false where
 * tracecore_poll would fail, and the run is not closed then. */
TRACECORE_ASK_(bool, tracecore_flush(tracecore_writer writer, void *context), true)

/* The same, into the up channel called "tracecore" of the RTT control block, such as &_SEGGER_RTT.
 * Nothing else may write to that channel. A flush gives up if no host reads. */
TRACECORE_ASK_(int, tracecore_poll_rtt(void *block), TRACECORE_POLL_IDLE)
TRACECORE_ASK_(bool, tracecore_flush_rtt(void *block), true)

/* A writer that turns the bytes into lines of text, which survive any terminal. Its context is a
 * tracecore_link to the writer that takes them. It waits for each line, so do not poll with it. */
typedef struct {
    tracecore_writer writer;
    void *context;
} tracecore_link;
TRACECORE_ASK_(size_t, tracecore_write_as_text(void *link, const uint8_t *bytes, size_t length), length)

/* ---- Tracepoints: each name is a string literal ----
 *
 * A file's tracepoints are of the domain TRACECORE_DOMAIN, if it defines that before it includes this. */

typedef const struct tracecore_site_ *tracecore_span;

/* Declares the variable `span`, and begins a span that tracecore_span_end(span) ends. */
#define TRACECORE_SPAN_BEGIN(span, name) \
    TRACECORE_SITE_(span##_site_, TRACECORE_SPAN_, name, ""); \
    tracecore_span span = tracecore_begin_(span##_site_)
/* With an integer. */
#define TRACECORE_SPAN_BEGIN_VALUE(span, name, value) \
    TRACECORE_SITE_(span##_site_, TRACECORE_SPAN_, name, #value); \
    tracecore_span span = TRACECORE_IS_ON_ ? (tracecore_begin_value_(span##_site_, (value)), span##_site_) : NULL
/* With up to four values: numbers, bools, strings, or what the three functions below return. */
#define TRACECORE_SPAN_BEGIN_VALUES(span, name, ...) \
    TRACECORE_SITE_(span##_site_, TRACECORE_SPAN_, name, TRACECORE_LABELS_(__VA_ARGS__)); \
    tracecore_span span = TRACECORE_IS_ON_ ? span##_site_ : NULL; \
    TRACECORE_WITH_VALUES_(span != NULL, tracecore_begin_values_, span, __VA_ARGS__)

/* A span that ends with the enclosing block. */
#define TRACECORE_SCOPE(name) TRACECORE_SCOPE_(TRACECORE_UNIQUE_(span_), TRACECORE_UNIQUE_(site_), name)
/* The same with a name that is known only at run time. The string must last as long as the block. */
#define TRACECORE_SCOPE_NAMED(string) \
    TRACECORE_UNTIL_END_(tracecore_leave_named_) const char *TRACECORE_UNIQUE_(name_) = tracecore_enter_named_(string)

#define TRACECORE_INSTANT(name) TRACECORE_POINT_(TRACECORE_INSTANT_, name, "", tracecore_instant_(site_))
#define TRACECORE_INSTANT_VALUE(name, value) \
    TRACECORE_POINT_(TRACECORE_INSTANT_, name, #value, tracecore_instant_value_(site_, (value)))
#define TRACECORE_INSTANT_VALUES(name, ...) \
    TRACECORE_POINT_(TRACECORE_INSTANT_, name, TRACECORE_LABELS_(__VA_ARGS__), \
                     TRACECORE_WITH_VALUES_(true, tracecore_instant_values_, site_, __VA_ARGS__))
#define TRACECORE_COUNTER(name, value) \
    TRACECORE_POINT_(TRACECORE_COUNTER_, name, "value", tracecore_counter_(site_, (value)))
#define TRACECORE_COUNTER_FLOAT(name, value) \
    TRACECORE_POINT_(TRACECORE_COUNTER_, name, "value", tracecore_counter_float_(site_, (value)))

/* Lets the host say what an event costs. Call it once, with interrupts quiet. */
#define TRACECORE_MEASURE_OVERHEAD() \
    for (int round_ = 0; round_ < 32; round_++) \
        TRACECORE_POINT_(TRACECORE_PROBE_, "overhead probe", "", tracecore_instant_(site_))

/* The edges of a span with up to 64 bytes of `name`. They are of no domain. */
TRACECORE_CALL_(tracecore_named_begin(const char *name))
TRACECORE_CALL_(tracecore_named_end(const char *name))

typedef struct {
    int kind_;
    uint64_t bits_;
} tracecore_value;

TRACECORE_INLINE_ void tracecore_span_end(tracecore_span span);
/* Values that link two events: give tracecore_flow_start to the cause, and tracecore_flow_end with the same id to
 * its effect. Each flow needs an id of its own. */
TRACECORE_INLINE_ tracecore_value tracecore_flow_start(uint64_t id);
TRACECORE_INLINE_ tracecore_value tracecore_flow_end(uint64_t id);
/* A value that the host prints as the symbol at `address`. */
TRACECORE_INLINE_ tracecore_value tracecore_address(uintptr_t address);

/* ---- Switching off ---- */

/* Switches all recording. A fault is still recorded, and each class and domain keeps its own setting. */
TRACECORE_CALL_(tracecore_enable(bool enabled))

/* Switches the tracepoints of the default domain, in C and in Rust, or those of another. */
TRACECORE_CALL_(tracecore_enable_default_domain(bool enabled))
#define TRACECORE_ENABLE_DOMAIN(domain, enabled) TRACECORE_ENABLE_DOMAIN_(domain, enabled)

enum {
    TRACECORE_CLASS_SCHEDULER = 0x01,
    TRACECORE_CLASS_INTERRUPTS = 0x02,
    TRACECORE_CLASS_QUEUES = 0x04,
    TRACECORE_CLASS_LOCKS = 0x08,
    TRACECORE_CLASS_SPINLOCKS = 0x10,
    TRACECORE_CLASS_HEAP = 0x20,
    TRACECORE_CLASS_SAMPLES = 0x40,
    TRACECORE_CLASS_TRAPS = 0x80,
    TRACECORE_CLASS_INTERRUPTS_OFF = 0x100,
    TRACECORE_CLASS_CALLERS = 0x200,
    TRACECORE_CLASS_FIRMWARE = 0x400
};

/* Switches the events of those classes, joined by |. The host knows what was off. Where recording
 * masks interrupts, call this and tracecore_enable on each core. */
TRACECORE_CALL_(tracecore_enable_classes(unsigned classes, bool enabled))

/* ---- Interrupts and sleep ---- */

/* Cortex-M only: trace the NMI, SysTick and every external interrupt, or only those with these
 * CMSIS numbers. False if the core cannot move its vector table. */
TRACECORE_ASK_(bool, tracecore_trace_all_interrupts(void), true)
TRACECORE_ASK_(bool, tracecore_trace_interrupts(const int16_t *numbers, size_t count), true)

TRACECORE_CALL_(tracecore_interrupt_enter(uint16_t number))
TRACECORE_CALL_(tracecore_interrupt_exit(void))
TRACECORE_CALL_(tracecore_idle_begin(void))
TRACECORE_CALL_(tracecore_idle_end(void))

/* ---- Schedulers: an id is any number, such as an address. Each core starts in task 0, "main" ---- */

enum {
    TRACECORE_WAIT_EVENT = 0,   /* of `object`, unless that is 0 */
    TRACECORE_WAIT_DELAY = 1,
    TRACECORE_WAIT_RECEIVE = 2, /* for an item in the queue `object` */
    TRACECORE_WAIT_SEND = 3,    /* for room in it */
    TRACECORE_WAIT_MUTEX = 4,
    TRACECORE_WAIT_NOTIFICATION = 5,
    /* Add one of these, if the hook knows. Only waits with no time limit prove a deadlock at once. */
    TRACECORE_WAIT_WITH_LIMIT = 0x10,
    TRACECORE_WAIT_FOR_EVER = 0x20
};

/* tracecore_task_switch takes effect once the running handlers have ended. tracecore_task_switch_now is for a kernel
 * that switches inside its trap: the running handlers stay with the task that leaves. */
TRACECORE_CALL_(tracecore_task_switch(uintptr_t task))
TRACECORE_CALL_(tracecore_task_switch_now(uintptr_t task))
TRACECORE_CALL_(tracecore_task_ready(uintptr_t task))
TRACECORE_CALL_(tracecore_task_notify(uintptr_t task))
/* The running task blocks, until it is next ready. */
TRACECORE_CALL_(tracecore_task_wait(int reason, uintptr_t object))
TRACECORE_CALL_(tracecore_task_suspend(uintptr_t task))
TRACECORE_CALL_(tracecore_task_end(uintptr_t task))
/* The task's base priority, which also ends any that it inherited. Either high or low numbers may mean urgent. */
TRACECORE_CALL_(tracecore_task_priority(uintptr_t task, uint8_t priority))
TRACECORE_CALL_(tracecore_task_inherit(uintptr_t task, uint8_t priority))

/* A cycle of the running task's loop: begin it after the loop's sleep, and end it before the next. */
TRACECORE_CALL_(tracecore_cycle_begin(uint64_t deadline_ns))
TRACECORE_CALL_(tracecore_cycle_end(void))
/* The same, to the end of the enclosing block. */
#define TRACECORE_CYCLE(deadline_ns) \
    TRACECORE_UNTIL_END_(tracecore_leave_cycle_) int TRACECORE_UNIQUE_(cycle_) = (tracecore_cycle_begin(deadline_ns), 0)
/* For a kernel's "delay until". Call tracecore_cycle_met if the task has finished in time and will sleep, and
 * tracecore_cycle_missed if its next cycle is due already. */
TRACECORE_CALL_(tracecore_cycle_met(void))
TRACECORE_CALL_(tracecore_cycle_missed(uint64_t period_ns))

/* Each keeps up to 27 bytes of `name`. */
TRACECORE_CALL_(tracecore_name_task(uintptr_t task, const char *name))
TRACECORE_CALL_(tracecore_name_object(uintptr_t object, const char *name))
TRACECORE_CALL_(tracecore_name_interrupt(uint16_t number, const char *name))

/* ---- Queues, locks and timers ---- */

enum {
    TRACECORE_QUEUE = 0,
    TRACECORE_MUTEX = 1,
    TRACECORE_SEMAPHORE = 2,
    TRACECORE_SPINLOCK = 3,
    TRACECORE_EVENT_GROUP = 4,
    TRACECORE_STREAM_BUFFER = 5,
    TRACECORE_TIMER = 6
};

/* `capacity` is 0 if it has no limit. Name the object after this. */
TRACECORE_CALL_(tracecore_object_made(uintptr_t object, int kind, uint32_t capacity))
TRACECORE_CALL_(tracecore_object_deleted(uintptr_t object))
/* Bits of an event group are set. */
TRACECORE_CALL_(tracecore_object_signalled(uintptr_t object))
TRACECORE_CALL_(tracecore_wait_timed_out(uintptr_t object))
/* `level` is how many items the queue then holds. */
TRACECORE_CALL_(tracecore_queue_send(uintptr_t queue, uint32_t level))
TRACECORE_CALL_(tracecore_queue_receive(uintptr_t queue, uint32_t level))
TRACECORE_CALL_(tracecore_queue_reset(uintptr_t queue))
TRACECORE_CALL_(tracecore_send_failed(uintptr_t queue))
TRACECORE_CALL_(tracecore_mutex_lock(uintptr_t mutex))
TRACECORE_CALL_(tracecore_mutex_unlock(uintptr_t mutex))
/* For a kernel that completes a waiting task's call on its behalf, before that task runs again. Record the task's
 * wake-up before tracecore_mutex_lock_for and before tracecore_wait_timed_out_for. */
TRACECORE_CALL_(tracecore_mutex_lock_for(uintptr_t mutex, uintptr_t task))
TRACECORE_CALL_(tracecore_queue_send_for(uintptr_t queue, uint32_t level, uintptr_t task))
TRACECORE_CALL_(tracecore_queue_receive_for(uintptr_t queue, uint32_t level, uintptr_t task))
TRACECORE_CALL_(tracecore_wait_timed_out_for(uintptr_t object, uintptr_t task))
TRACECORE_CALL_(tracecore_allocated_for(uintptr_t address, size_t size, uintptr_t task))
/* Call tracecore_spin_wait only if the first try for the lock has failed, tracecore_spin_lock once the lock is
 * taken, and tracecore_spin_unlock just before it is given back. */
TRACECORE_CALL_(tracecore_spin_wait(uintptr_t lock))
TRACECORE_CALL_(tracecore_spin_lock(uintptr_t lock))
TRACECORE_CALL_(tracecore_spin_unlock(uintptr_t lock))
TRACECORE_CALL_(tracecore_timer_callback_begin(uintptr_t timer))
TRACECORE_CALL_(tracecore_timer_callback_end(uintptr_t timer))

/* ---- Kernels: docs/kernels.md is the guide ---- */

/* Call tracecore_enter_kernel first in each trap from user mode, and tracecore_enter_user last before returning to
 * user mode, where interrupts are on. */
TRACECORE_CALL_(tracecore_enter_kernel(void))
TRACECORE_CALL_(tracecore_enter_user(void))
/* `call` is the address of the function that handles it, or a number below 4096. A result from -4095 to -1 is a failure. */
TRACECORE_CALL_(tracecore_system_call_enter(uintptr_t call))
TRACECORE_CALL_(tracecore_system_call_exit(ptrdiff_t result))
/* On RISC-V, `cause` and `address` are scause and stval. Elsewhere `cause` is any number below 128. */
TRACECORE_CALL_(tracecore_exception_enter(uintptr_t cause, uintptr_t address))
TRACECORE_CALL_(tracecore_exception_exit(void))
/* The host looks up the task's user-mode samples in the ELF whose file name is `image`. Without this call, it takes
 * the task's name as the file name. */
TRACECORE_CALL_(tracecore_name_image(uintptr_t task, const char *image))

/* Two ways to get a `caller` for the calls below: TRACECORE_CALLER() is where the running function returns to, and
 * tracecore_here() is the line that it is written on. */
#define TRACECORE_CALLER() ((uintptr_t)__builtin_return_address(0))
TRACECORE_INLINE_ uintptr_t tracecore_here(void);
/* As tracecore_mutex_lock and tracecore_spin_lock. The hold, and the wait before it, go to `caller`. */
TRACECORE_CALL_(tracecore_mutex_lock_from(uintptr_t mutex, uintptr_t caller))
TRACECORE_CALL_(tracecore_spin_lock_from(uintptr_t lock, uintptr_t caller))
/* Call tracecore_interrupts_off just after masking interrupts that were on, and tracecore_interrupts_on right before
 * the instruction that unmasks them. */
TRACECORE_CALL_(tracecore_interrupts_off(uintptr_t caller))
TRACECORE_INLINE_ void tracecore_interrupts_on(void);
/* In place of tracecore_interrupts_on, call this last in a trap whose return to `pc` unmasks interrupts. */
TRACECORE_CALL_(tracecore_interrupts_on_at(uintptr_t pc))

/* For riscv64 firmware that has handed off, and was built with BENEATH_KERNEL. It keeps one of these for each hart, zeroed at first. */
typedef struct {
    uint32_t words_[4];
} tracecore_hart;
/* Call tracecore_firmware_enter first in each trap, and pass its result to tracecore_firmware_exit last. `cause` and
 * `value` are mcause and mtval, and a7 and a6 are the registers of the code that trapped. */
TRACECORE_ASK_(uint32_t, tracecore_firmware_enter(tracecore_hart *hart, uintptr_t cause, uintptr_t value, uintptr_t a7, uintptr_t a6), 0)
TRACECORE_CALL_(tracecore_firmware_exit(tracecore_hart *hart, uint32_t entry))

/* ---- Heaps and stacks ---- */

/* An address of 0 says that the allocation failed. `caller` is __builtin_return_address(0), or 0. */
TRACECORE_CALL_(tracecore_allocated(uintptr_t address, size_t size, uintptr_t caller))
TRACECORE_CALL_(tracecore_freed(uintptr_t address))
/* `left` of the stack's `size` bytes have never been used. */
TRACECORE_CALL_(tracecore_stack_left(uintptr_t task, uint32_t left, uint32_t size))
/* Or let the library measure the unused part, for up to 32 stacks that were all filled with the byte `fill`. Each
 * check reads 16 words. No two of these three calls may run at once, and a stack must be readable while it is
 * watched. */
TRACECORE_CALL_(tracecore_watch_stack(uintptr_t task, uintptr_t start, uintptr_t end, uint8_t fill))
TRACECORE_CALL_(tracecore_unwatch_stack(uintptr_t task))
TRACECORE_CALL_(tracecore_check_stacks(void))

/* ---- Profiles: docs/profiling.md is the guide ---- */

/* In a traced handler, a sample belongs to what that handler interrupted. */
TRACECORE_CALL_(tracecore_sample(uintptr_t pc))
/* For a pc in user mode. The running task's image names it. */
TRACECORE_CALL_(tracecore_sample_user(uintptr_t pc))
/* It walks frame pointers, and reads nothing outside `start` to `end`, all of which must be readable. */
TRACECORE_CALL_(tracecore_sample_with_callers(uintptr_t pc, uintptr_t frame_pointer, uintptr_t start, uintptr_t end))
/* A random number from half of `interval` to one and a half times it. Set the sampling timer to a new one after each
 * sample, so that the samples do not lock on to a periodic task. */
TRACECORE_ASK_(uint32_t, tracecore_jittered(uint32_t interval), interval)
/* RISC-V: samples what a trap has interrupted. `csr` is mepc, or sepc, which also tells user mode apart. */
#define TRACECORE_SAMPLE_TRAP(csr) \
    do { \
        uintptr_t pc_, status_; \
        __asm__ volatile("csrr %0, " #csr "\n" TRACECORE_STATUS_FOR_##csr##_ : "=r"(pc_), "=r"(status_)); \
        ((status_ & 0x100) != 0 ? tracecore_sample : tracecore_sample_user)(pc_); \
    } while (0)
/* Cortex-M: defines the handler `name`, which samples what it has interrupted and then runs the block that follows. */
#define TRACECORE_SAMPLING_HANDLER(name) TRACECORE_SAMPLING_HANDLER_(name)

/* A span with the name of the function at that address. */
TRACECORE_CALL_(tracecore_function_enter(uintptr_t address))
TRACECORE_CALL_(tracecore_function_exit(uintptr_t address))
/* Write it once, outside any function: it defines the hooks of -finstrument-functions, which record
 * calls up to `limit` deep. `depth` is an int that starts at 0. Under a scheduler, each task needs its own. */
#define TRACECORE_FUNCTION_HOOKS(depth, limit) TRACECORE_FUNCTION_HOOKS_(depth, limit)

/* ---- Crashes: docs/post-mortem.md is the guide ---- */

/* Stops a flight recorder: at once, or after so many more events. */
TRACECORE_CALL_(tracecore_freeze(void))
TRACECORE_CALL_(tracecore_trigger(uint32_t events))
/* For a handler that does not return. Each is recorded even if the ring is full, and then freezes the recorder. */
TRACECORE_CALL_(tracecore_fault_cortex_m(uint32_t pc))
TRACECORE_CALL_(tracecore_fault_riscv(uintptr_t cause, uintptr_t pc, uintptr_t value))
TRACECORE_CALL_(tracecore_fault(uint32_t code, uintptr_t pc))
TRACECORE_CALL_(tracecore_panic(const char *file, uint32_t line, const char *message))
/* Freezes, and writes all that the rings hold. The drain must never run again. */
TRACECORE_ASK_(bool, tracecore_dump(tracecore_writer writer, void *context), true)
/* With MEMORY no_init, before tracecore_start: writes the run before the reset, if there is one. */
TRACECORE_ASK_(bool, tracecore_send_previous_run(tracecore_writer writer, void *context), false)

/* ---- Boots: docs/riscv64-bring-up.md is the guide ---- */

/* This core begins a stage of the boot, which ends any stage that it was in. With tracecore_stage_since, the stage
 * began earlier, when the clock read `stamp`. For CLOCK sbi, `stamp` is a reading of `time`. */
TRACECORE_CALL_(tracecore_stage(const char *name))
TRACECORE_CALL_(tracecore_stage_since(const char *name, uint64_t stamp))
TRACECORE_CALL_(tracecore_end_stage(void))

enum {
    TRACECORE_RESUMED = 0,
    TRACECORE_NOT_HANDED_OFF = 1, /* check the address, and that the stage before hands off */
    TRACECORE_OTHER_LAYOUT = 2,   /* give the stages the same CORES, BYTES, NAMES and tracecore */
    TRACECORE_OTHER_CLOCK = 3
};

/* These exist with MEMORY handed_over, and begin or resume takes the place of tracecore_start.
 * `memory` is aligned to 8, and has tracecore_boot_size() bytes that no stage uses otherwise.
 * No other core may record meanwhile. */
TRACECORE_ASK_(size_t, tracecore_boot_size(void), 0)
TRACECORE_CALL_(tracecore_boot_begin(void *memory, uint64_t hz))
TRACECORE_ASK_(int, tracecore_boot_resume(void *memory), TRACECORE_RESUMED)
/* Call it first after the program or the rings have moved, with no span open. */
TRACECORE_CALL_(tracecore_boot_relocate(void *memory))
/* Ends this core's stage. Record nothing after it, but with tracecore_firmware_enter and its exit. */
TRACECORE_CALL_(tracecore_boot_hand_off(void))

#ifdef __cplusplus
}
#endif

#include "tracecore/macros.h"
#include "tracecore/sites.h"
#include "tracecore/values.h"

#endif
#endif
