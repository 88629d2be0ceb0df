ENTRY(start)
SECTIONS {
  .text 0 : { *(.start) *(.text .text.*) }
  .rodata : { *(.rodata .rodata.* .srodata*) }
  .rela.dyn : ALIGN(8) { relocations_start = .; *(.rela*) relocations_end = .; }
  .data : { *(.data .data.* .sdata* .got*) }
  .bss : { *(.bss .bss.* .sbss*) }
}
