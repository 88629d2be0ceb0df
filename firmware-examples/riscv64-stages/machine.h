/* What a stage in machine mode needs in order to stay beneath the next. */
#include "stages.h"

#define READ_TIME 0xC0102073U
#define DESTINATION 0xF80U
#define SIE 0x2U
#define SPIE 0x20U
#define SPP 0x100U
#define MPP_SUPERVISOR 0x800U

#ifdef FORBID_CYCLE
#define ALLOWED_COUNTERS 0
#else
#define ALLOWED_COUNTERS 1
#endif

/* It keeps the registers in an array on this stage's own stack, so that on_trap can set any but sp. */
#define EACH_REGISTER ".irp n, 1,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
__asm__(".pushsection .text\n.balign 4\ntrap: csrrw sp, mscratch, sp\n"
        EACH_REGISTER "sd x\\n, 8 * \\n(sp)\n.endr\n"
        "mv a0, sp\ncall on_trap\n"
        EACH_REGISTER "ld x\\n, 8 * \\n(sp)\n.endr\n"
        "csrrw sp, mscratch, sp\nmret\n.popsection");
extern char trap[], stack_end[];

/* False unless `instruction` reads `time`. */
static inline bool emulate_time(uint64_t *registers, uintptr_t instruction)
{
    if ((instruction & ~DESTINATION) != READ_TIME) {
        return false;
    }
    registers[(instruction & DESTINATION) >> 7] = *(volatile uint64_t *)0x200BFF8;
    return true;
}

/* The trap returns to the supervisor's handler. */
static inline void pass_to_supervisor(void)
{
    uintptr_t status = READ_CSR(sstatus);
    WRITE_CSR(sepc, READ_CSR(mepc));
    WRITE_CSR(scause, READ_CSR(mcause));
    WRITE_CSR(stval, READ_CSR(mtval));
    WRITE_CSR(sstatus, (status & ~(SIE | SPIE)) | SPP | ((status & SIE) != 0 ? SPIE : 0));
    WRITE_CSR(mepc, READ_CSR(stvec));
}

static inline void enter_loader(void)
{
    /* `cycle` may hold anything, so no stage can rely on its agreeing with mtime. */
    WRITE_CSR(mcycle, (uint64_t)1 << 40);
    WRITE_CSR(mcounteren, ALLOWED_COUNTERS);
    WRITE_CSR(pmpaddr0, UINTPTR_MAX);
    WRITE_CSR(pmpcfg0, 0x1F);
    WRITE_CSR(mscratch, (uintptr_t)stack_end - 256);
    WRITE_CSR(mtvec, trap);
    WRITE_CSR(mstatus, MPP_SUPERVISOR);
    WRITE_CSR(mepc, LOADER);
    __asm__ volatile("mret");
}
