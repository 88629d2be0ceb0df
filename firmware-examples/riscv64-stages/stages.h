/* What the stages agree on, for QEMU's `virt`. */
#include "tracecore.h"

#define LOADER 0x80200000
#define PAYLOAD 0x80400000
#define RINGS ((void *)0x80600000)
/* How many reads of `time` the monitor has emulated. */
#define TRAPS (*(volatile uint32_t *)0x80700000)

#define READ_CSR(name) __extension__({ uintptr_t value_; __asm__ volatile("csrr %0, " #name : "=r"(value_)); value_; })
#define WRITE_CSR(name, value) __asm__ volatile("csrw " #name ", %0" : : "r"((uintptr_t)(value)))

/* Runs the assembly `first`, and then stage_main, which gets a0 as its argument. */
#define ENTRY(first) \
    __asm__(".pushsection .text.start, \"ax\"\n.globl _start\n_start:\n" first "\nla sp, stack_end\nj stage_main\n.popsection")

/* Runs so many instructions, to within two. */
static inline void spend(uintptr_t count)
{
    __asm__ volatile("1: addi %0, %0, -2\n bgtz %0, 1b" : "+r"(count));
}

static inline void finish(uint32_t code)
{
    *(volatile uint32_t *)0x100000 = code == 0 ? 0x5555 : code << 16 | 0x3333;
    for (;;) {
    }
}
