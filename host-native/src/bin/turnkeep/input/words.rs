//! Splits a command line as a shell would, with nothing expanded.

/// `None` if a quote is not closed.
pub fn split(line: &str) -> Option<Vec<String>> {
    if cfg!(windows) { split_keeping_backslashes(line) } else { shlex::split(line) }
}

/// On Windows a backslash parts folders. No argument holds a NUL, so one can stand in for it.
fn split_keeping_backslashes(line: &str) -> Option<Vec<String>> {
    let words = shlex::split(&line.replace('\\', "\0"))?;
    Some(words.iter().map(|word| word.replace('\0', "\\")).collect())
}

#[test]
fn a_windows_path_keeps_its_backslashes() {
    let words = split_keeping_backslashes(r#""C:\Program Files\a.exe" \\host\b 'c\' d\"#);
    assert_eq!(words.unwrap(), [r"C:\Program Files\a.exe", r"\\host\b", r"c\", r"d\"]);
}
