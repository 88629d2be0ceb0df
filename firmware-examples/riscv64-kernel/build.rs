//! OpenSBI starts its payload at the first address. Both user programs run at the second.

fn main() {
    for (program, address) in
        [("riscv64-kernel", 0x8020_0000_u32), ("sh", 0x1_0000), ("cc", 0x1_0000)]
    {
        println!("cargo::rustc-link-arg-bin={program}=--defsym=LOAD_ADDRESS={address:#x}");
    }
}
