//! `--attach`, and media on standard input.

use mock_gemini::Reply;
use turnkeep::Media;

use crate::world::{World, encodings};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";
const WORD: &str = "application/vnd.openxmlformats-officedocument.wordprocessingml.document";

/// The inline media of the last request's last message.
fn sent(world: &World) -> Vec<Media> {
    let request = world.last_request();
    let message = request.json["contents"].as_array().unwrap().last().unwrap();
    let blobs = message["parts"].as_array().unwrap().iter().filter_map(|p| p.get("inlineData"));
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    blobs.map(|blob| Media::from_base64(text(&blob["mimeType"]), text(&blob["data"]))).collect()
}

#[tokio::test]
async fn the_type_comes_from_the_content_and_then_the_extension() {
    let world = World::new().await;
    world.mock.push(Reply::text("Ok"));
    let files: [(&str, &[u8], &str); 11] = [
        ("Été 2026.PNG", PNG, "image/png"),
        ("misnamed.txt", PNG, "image/png"),
        ("scan", b"%PDF-1.4\r\nplain ASCII\r\n", "application/pdf"),
        ("voice.wav", b"RIFF\x24\0\0\0WAVEfmt \x10\0\0\0", "audio/wav"),
        ("CUT.MP3", b"\0\0\x91\x92\0\x03", "audio/mpeg"),
        ("DATA.CSV", b"a,b\n", "text/csv"),
        ("main.ts", b"let video = false;\n", "text/plain"),
        ("cars", b"BMW is no bitmap\n", "text/plain"),
        ("logo.svg", b"<svg/>", "text/plain"),
        ("letter.docx", b"PK\x03\x04\x14\0\0\0", WORD),
        ("sales.xls", b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1\0", "application/vnd.ms-excel"),
    ];
    let mut args = vec!["run", "Look"];
    for (name, bytes, _) in files {
        world.write(name, bytes);
        args.extend(["--attach", name]);
    }
    world.run(&args).await.exits(0);
    assert_eq!(sent(&world), files.map(|(_, bytes, mime)| Media::inline(mime, bytes)));
}

#[tokio::test]
async fn text_is_sent_as_utf8_however_it_was_saved() {
    let world = World::new().await;
    world.mock.respond_with(|_| Reply::text("Ok"));
    let text = "# Notes\n\nnaïve 日本語\n";
    for bytes in encodings(text) {
        world.write("notes.md", bytes);
        world.run(&["run", "--attach", "notes.md"]).await.exits(0);
        assert_eq!(sent(&world), [Media::inline("text/markdown", text)]);
    }
}

#[tokio::test]
async fn a_piped_image_is_an_attachment() {
    let world = World::new().await;
    world.mock.push(Reply::text("Ok"));
    world.pipe(&["run", "Look"], PNG).await.exits(0);
    assert_eq!(sent(&world), [Media::inline("image/png", PNG)]);
}

#[tokio::test]
async fn in_a_chat_attachments_go_with_the_first_message_only() {
    let world = World::new().await;
    world.mock.respond_with(|_| Reply::text("Ok"));
    world.write("a.png", PNG);
    world.pipe(&["chat", "--attach", "a.png"], "One\nTwo\n").await.exits(0);
    assert_eq!(
        world.last_request().json["contents"][0]["parts"][1]["inlineData"]["mimeType"],
        "image/png"
    );
    assert_eq!(sent(&world), []);
}

#[tokio::test]
async fn a_file_that_cannot_be_sent_is_named_with_the_cause() {
    let world = World::new().await;
    world.write("empty.txt", "");
    world.write("old.txt", b"one\ncaf\xE9\n");
    world.write("bare.txt", b"\x14\x04\x30\x04");
    world.write("a.zip", b"PK\x03\x04\x14\0\0\0\x08\0");
    std::fs::File::create(world.path("big.mp4")).unwrap().set_len(75_000_001).unwrap();
    for (name, cause) in [
        ("missing.png", "os error 2"),
        ("empty.txt", "it is empty"),
        ("old.txt", "line 2 is not UTF-8"),
        ("bare.txt", "UTF-16 without a byte order mark"),
        ("a.zip", "it is not text, and it is no PDF"),
        ("big.mp4", "over 75 MB"),
    ] {
        world.run(&["run", "--attach", name, "Look"]).await.exits(2).says(name).says(cause);
    }
    assert!(world.mock.requests().is_empty());
}

#[cfg(unix)]
#[tokio::test]
async fn an_endless_file_is_refused() {
    let world = World::new().await;
    world.run(&["run", "--attach", "/dev/zero", "Look"]).await.exits(2).says("1 GiB or more");
}

#[tokio::test]
async fn a_file_that_leaves_the_context_is_named_on_standard_error() {
    let world = World::new().await;
    world.mock.configure(|settings| settings.context_limit = Some(4_000));
    world.mock.respond_with(|_| Reply::text("Ok"));
    let ask = async |name| {
        world.write(name, "word ".repeat(2_000));
        world.run(&["run", "--session", "s", "--attach", name, "Read"]).await
    };
    ask("first.txt").await.exits(0);
    ask("second.txt").await.exits(0).says("only a summary of first.txt");
}
