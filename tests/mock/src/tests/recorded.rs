//! The rules must not be stricter than the service was on real traffic.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::*;

#[tokio::test]
#[ignore = "needs TURNKEEP_RECORDED"]
async fn requests_that_the_service_answered_are_accepted() {
    let root = env::var_os("TURNKEEP_RECORDED").expect("set TURNKEEP_RECORDED to a folder");
    let mock = obliging();
    mock.configure(|settings| {
        settings.trust_foreign = true;
        settings.serve_retired = true;
        settings.allow_stored = true;
    });
    let mut refused = Vec::new();
    for folder in folders(Path::new(&root)).iter().flat_map(|source| folders(source)) {
        let Ok(index) = fs::read(folder.join("index.json")) else { continue };
        let index: Value = serde_json::from_slice(&index).unwrap();
        for exchange in index["exchanges"].as_array().unwrap() {
            // Vertex AI has another prefix and the same body.
            let url = exchange["url"].as_str().unwrap();
            let start = url.find("/models/").or(url.find("/interactions")).expect("a known API");
            if exchange["status"] != 200 {
                continue;
            }
            let file = folder.join(exchange["request"].as_str().unwrap());
            let path = format!("/v1beta{}", &url[start..]);
            let (status, chunks) = mock.respond(&path, &KEY, fs::read(&file).unwrap()).await;
            if status != 200 {
                refused.push(format!("{}: {}", file.display(), read_json(chunks).await));
            }
        }
    }
    assert!(refused.is_empty(), "{}", refused.join("\n"));
    let requests = mock.requests();
    let interactions = requests.iter().filter(|request| request.is_interaction()).count();
    assert!((1..requests.len()).contains(&interactions), "TURNKEEP_RECORDED lacks an API");
    println!("accepted {} recorded requests, {interactions} of Interactions", requests.len());
}

#[tokio::test]
#[ignore = "needs TURNKEEP_RECORDED"]
async fn streams_that_other_providers_answered_are_accepted() {
    let gemini = env::var_os("TURNKEEP_RECORDED").expect("set TURNKEEP_RECORDED to a folder");
    let root = Path::new(&gemini).with_file_name("recorded-providers");
    let mock = obliging();
    mock.configure(|settings| settings.trust_foreign = true);
    for folder in folders(&root).iter().flat_map(|source| folders(source)) {
        let index = fs::read(folder.join("index.json")).unwrap();
        let index: Value = serde_json::from_slice(&index).unwrap();
        for exchange in index["exchanges"].as_array().unwrap() {
            let field = |name: &str| exchange[name].as_str().unwrap();
            let is_messages = field("url").ends_with("/messages");
            let path = if is_messages { "/v1/messages" } else { "/v1/chat/completions" };
            if exchange["status"] == 200 && field("response").ends_with(".sse") {
                let body = fs::read(folder.join(field("request"))).unwrap();
                drop(mock.respond(path, &OTHER_HEADERS, body).await);
            }
        }
    }
    assert_eq!(mock.violations(), [""; 0]);
    assert!(mock.requests().len() >= 130, "only {} requests", mock.requests().len());
}

fn folders(parent: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(parent).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.is_dir()).collect()
}
