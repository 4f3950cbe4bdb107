//! Finds the `gemini` program.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use crate::acp::Environment;

const PROGRAM: &str = if cfg!(windows) { "gemini.cmd" } else { "gemini" };

/// Where npm, yarn and pnpm put global programs: a variable, and a path from it.
const PACKAGE_FOLDERS: [(&str, &str); 9] = [
    ("NPM_CONFIG_PREFIX", "bin"),
    ("PNPM_HOME", ""),
    ("HOME", ".npm-global/bin"),
    ("HOME", ".local/bin"),
    ("HOME", ".yarn/bin"),
    ("HOME", ".config/yarn/global/node_modules/.bin"),
    ("HOME", ".volta/bin"),
    ("APPDATA", "npm"),
    ("LOCALAPPDATA", "Yarn/bin"),
];
const SYSTEM_FOLDERS: [&str; 3] =
    ["/opt/homebrew/bin", "/usr/local/bin", "/home/linuxbrew/.linuxbrew/bin"];

/// Never looks in the project's own tree: opening a repository must not run its code.
pub(super) fn find_cli(env: &Environment, project: &Path) -> Option<PathBuf> {
    let variable = |name| env.get(name).map(PathBuf::from);
    let path = env.get("PATH").unwrap_or_default();
    let package_folders =
        PACKAGE_FOLDERS.iter().filter_map(|(name, rest)| Some(variable(name)?.join(rest)));
    let home = variable("HOME").or_else(|| variable("USERPROFILE")).map(|home| real(&home));
    let project = real(project);

    env::split_paths(&path)
        .chain(package_folders)
        .chain(SYSTEM_FOLDERS.map(PathBuf::from))
        .filter(|folder| folder.is_absolute() && !belongs(&real(folder), &project, home.as_deref()))
        .map(|folder| folder.join(PROGRAM))
        .find(|program| is_executable(program))
}

fn belongs(folder: &Path, project: &Path, home: Option<&Path>) -> bool {
    // The home folder and those above it are not projects, and do hold global programs.
    let is_project =
        |root: &&Path| root.parent().is_some() && !home.is_some_and(|home| home.starts_with(root));
    // `npm run` also puts the packages of the folders above the project on PATH.
    project.ancestors().filter(is_project).any(|root| {
        folder.starts_with(if root == project { root.into() } else { root.join("node_modules") })
    })
}

fn real(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.into())
}

fn is_executable(path: &Path) -> bool {
    let Ok(file) = fs::metadata(path) else { return false };
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&file) & 0o111 == 0 {
        return false;
    }
    file.is_file()
}
