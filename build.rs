//! Generates the parser from `grammar/tin.lalrpop`, and picks how the interpreter dispatches.

use std::env::var;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // See `src/vm/typed/machine/dispatch.rs`.
    println!("cargo::rustc-check-cfg=cfg(threaded_dispatch)");
    let is_optimised = matches!(&*var("OPT_LEVEL")?, "2" | "3");
    if is_optimised && matches!(&*var("CARGO_CFG_TARGET_ARCH")?, "x86_64" | "aarch64") {
        println!("cargo::rustc-cfg=threaded_dispatch");
    }
    // The tests that compile C and C++ hosts need to know it.
    println!("cargo::rustc-env=TIN_TARGET={}", var("TARGET")?);
    lalrpop::Configuration::new()
        .set_in_dir("grammar")
        .set_out_dir(var("OUT_DIR")?)
        .emit_rerun_directives(true)
        .process()
}
