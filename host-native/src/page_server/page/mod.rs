//! The chat page's files. They are held in memory, so no request ever names a path on the disk.

mod files;

use std::{collections::HashMap, fs, path::Path};

use axum::{
    body::Bytes,
    http::{Method, StatusCode, header},
    response::{IntoResponse, Response},
};

use super::refusal::Refusal;
use crate::{ErrorKind, Result, mistake::usage};

const EMBEDDED: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/page.rs"));
const INDEX: &str = "/index.html";
/// Tells the page that there is a server to ask.
const MARK: &str = r#"<meta name="turnkeep-serve" content="1" /></head>"#;

const NO_PAGE: &str = "\
this turnkeep was built without the chat page. In a checkout of its source, run scripts/build, then
  add the page to this command:  --page www/dist
  or build it into the program:  TURNKEEP_PAGE=\"$PWD/www/dist\" cargo install --locked --path host-native";

pub struct Page(HashMap<String, Bytes>);

impl Page {
    /// The page in `folder`, or else the one that was built in.
    pub fn load(folder: Option<&Path>) -> Result<Self> {
        let mut files = match folder {
            Some(folder) => read(folder).map_err(|problem| usage(format!("--page: {problem}")))?,
            None => EMBEDDED.iter().map(|&(name, bytes)| (name.into(), bytes.into())).collect(),
        };
        let index = files.get_mut(INDEX).ok_or_else(|| usage(NO_PAGE))?;
        *index = String::from_utf8_lossy(index).replacen("</head>", MARK, 1).into();
        Ok(Self(files))
    }

    pub fn respond(&self, method: &Method, path: &str) -> Response {
        let path = if path == "/" { INDEX } else { path };
        match self.0.get(path).filter(|_| [Method::GET, Method::HEAD].contains(method)) {
            Some(bytes) => {
                let kind = mime_guess::from_path(path).first_or_octet_stream().to_string();
                ([(header::CONTENT_TYPE, kind)], bytes.clone()).into_response()
            }
            None => {
                let message = "turnkeep serve has no such route";
                Refusal::new(StatusCode::NOT_FOUND, ErrorKind::InvalidInput, message)
                    .into_response()
            }
        }
    }
}

fn read(folder: &Path) -> Result<HashMap<String, Bytes>, String> {
    let files = files::list(folder)?.into_iter().map(|(name, path)| match fs::read(&path) {
        Ok(bytes) => Ok((name, bytes.into())),
        Err(error) => Err(format!("could not read {}: {error}", path.display())),
    });
    files.collect()
}
