//! Finds the files of a built page. The build script uses this too.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

/// What a build of the page is made of. Nothing else is served, should the folder be a wrong one.
const EXTENSIONS: [&str; 6] = ["css", "html", "js", "svg", "wasm", "woff2"];

/// Each file's path in a URL, and on the disk.
pub fn list(folder: &Path) -> Result<Vec<(String, PathBuf)>, String> {
    if !(folder.join("index.html").is_file() && folder.join("assets").is_dir()) {
        let folder = folder.display();
        return Err(format!("{folder} holds no built page; scripts/build writes one to www/dist"));
    }
    let mut files = Vec::new();
    for prefix in ["", "assets/"] {
        let folder = folder.join(prefix);
        add(&folder, prefix, &mut files)
            .map_err(|error| format!("could not list {}: {error}", folder.display()))?;
    }
    files.sort();
    Ok(files)
}

fn add(folder: &Path, prefix: &str, files: &mut Vec<(String, PathBuf)>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = entry.path();
        if path.is_file() && path.extension().is_some_and(|it| EXTENSIONS.iter().any(|e| it == *e))
        {
            files.push((format!("/{prefix}{}", entry.file_name().display()), path));
        }
    }
    Ok(())
}
