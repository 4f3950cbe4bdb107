//! Writes the generated part of the npm package: wasm-bindgen's glue, and core's SQL.
//!
//! As a crate of this workspace it shares `Cargo.lock` with the binding, so the two halves of
//! wasm-bindgen always have the same version, and nothing has to be installed.

use std::{env, error::Error, fs, path::PathBuf};

use wasm_bindgen_cli_support::Bindgen;

/// From the file, since depending on core would compile it once more.
const SCHEMA: &str = include_str!("../../../core/src/store/schema.sql");

fn main() -> Result<(), Box<dyn Error>> {
    let paths: Vec<PathBuf> = env::args_os().skip(1).map(PathBuf::from).collect();
    let [wasm, folder] = paths.as_slice() else {
        return Err("usage: turnkeep-web-build WASM_FILE OUTPUT_FOLDER".into());
    };
    Bindgen::new()
        .input_path(wasm)
        .out_name("binding")
        .web(true)?
        .typescript(true)
        .omit_default_module_path(true)
        .generate(folder)?;
    let schema = format!("export const SCHEMA: string = {};\n", serde_json::to_string(SCHEMA)?);
    Ok(fs::write(folder.join("schema.ts"), schema)?)
}
