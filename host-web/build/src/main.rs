//! Writes the generated part of the npm package: wasm-bindgen's glue, and core's types and SQL.
//!
//! As a crate of this workspace it shares `Cargo.lock` with the binding, so the two halves of
//! wasm-bindgen always have the same version, and nothing has to be installed.

use std::{env, fs, path::PathBuf};

use turnkeep_core::{BoxError, json, sharing::SCHEMA, typescript};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), BoxError> {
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
    let schema = format!("export const SCHEMA: string = {};\n", json::text(SCHEMA));
    fs::write(folder.join("schema.ts"), schema)?;
    Ok(fs::write(folder.join("types.ts"), typescript::declarations())?)
}
