//! Puts the built chat page into the program, if `TURNKEEP_PAGE` names its folder.

#[path = "src/page_server/page/files.rs"]
mod files;

use std::{env, fs, path::Path};

fn main() {
    println!("cargo::rerun-if-env-changed=TURNKEEP_PAGE");
    let mut rows = String::new();
    if let Some(folder) = env::var_os("TURNKEEP_PAGE").filter(|folder| !folder.is_empty()) {
        let folder = Path::new(&folder);
        println!("cargo::rerun-if-changed={}", folder.display());
        let found = match folder.is_absolute() {
            true => files::list(folder),
            false => Err("give an absolute path, such as \"$PWD/www/dist\"".into()),
        };
        match found {
            Ok(found) => rows.extend(
                found.iter().map(|(name, path)| format!("({name:?}, include_bytes!({path:?})),")),
            ),
            Err(problem) => println!("cargo::error=TURNKEEP_PAGE: {problem}"),
        }
    }
    let out = env::var_os("OUT_DIR").expect("cargo sets it");
    fs::write(Path::new(&out).join("page.rs"), format!("&[{rows}]")).expect("it is ours to write");
}
