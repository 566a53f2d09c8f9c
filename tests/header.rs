//! `include/tinscript.h` is generated. To renew it, run this test with `TIN_UPDATE=1`.

use std::path::Path;

#[test]
fn the_c_header_is_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let builder =
        cbindgen::Builder::new().with_config(config).with_src(root.join("src/api/c/mod.rs"));
    let mut generated = Vec::new();
    builder.generate().unwrap().write(&mut generated);
    let header = root.join("include/tinscript.h");
    if std::env::var_os("TIN_UPDATE").is_some() {
        std::fs::write(&header, &generated).unwrap();
    }
    assert!(std::fs::read(header).unwrap() == generated, "the header is out of date");
}
