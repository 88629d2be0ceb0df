/* What tracecore.h gives an assembly file. The functions are called as any in C are. */
#ifdef __riscv

/* Reads the counter `csr`, time or mcycle, for tracecore_stage_since. It needs no stack and no memory,
 * so it can be a stage's first instruction. On RV32, name two more registers: the high half, and a spare. */
.macro tracecore_early_stamp csr, low, high, spare
#if __riscv_xlen == 64
    csrr \low, \csr
#else
99: csrr \high, \csr\()h
    csrr \low, \csr
    csrr \spare, \csr\()h
    bne \high, \spare, 99b
#endif
.endm

/* The same for mtime, which is at `address`. */
.macro tracecore_early_stamp_mtime address, low, high, spare
#if __riscv_xlen == 64
    li \low, \address
    ld \low, (\low)
#else
99: li \spare, \address
    lw \high, 4(\spare)
    lw \low, (\spare)
    lw \spare, 4(\spare)
    bne \high, \spare, 99b
#endif
.endm

#endif
