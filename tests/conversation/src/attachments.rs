//! Files reach the model as what they are, whatever a browser or a shell called them.

use crate::support::*;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0";
const ZIP: &[u8] = b"PK\x03\x04\x14\0\0\0";
const OLE: &[u8] = b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1\0\0";
const WORD: &str = "application/vnd.openxmlformats-officedocument.wordprocessingml.document";
const EXCEL: &str = "application/vnd.ms-excel";

/// Sends `media` as the first message, and returns it as the transcript has it.
async fn sent(chat: &Chat, media: Media) -> Media {
    chat.clear_history().unwrap();
    chat.exchange(media, "Read").await;
    chat.transcript().remove(0).media.remove(0)
}

#[scenario(gemini)]
fn a_files_type_comes_from_its_bytes_then_its_label_then_its_name() {
    let files: [(&str, &str, &[u8], &str); 20] = [
        ("logo.svg", "image/svg+xml", b"<svg/>", "text/plain"),
        ("order.json", "application/json", b"{}", "text/plain"),
        ("SALES.CSV", EXCEL, b"day,cups\n", "text/csv"),
        ("main.ts", "video/mp2t", b"let a;\n", "text/plain"),
        ("Makefile", "", b"all:\n", "text/plain"),
        ("log", "application/octet-stream", b"\x1b[1mbold\x07\n", "text/plain"),
        ("cars.png", "image/png", b"GIF89a is older than BMW\n", "text/plain"),
        ("notes", "", b"%PDF-1.7 begins every PDF\n", "text/plain"),
        ("notes.txt", "text/plain", b"%PDF-1.7\nbegins every PDF\n", "text/plain"),
        ("scan", "", b"%PDF-1.4\r\n1 0 obj\r\n", "application/pdf"),
        ("a.pdf", "application/pdf", b"\n%PDF-1.4\n1 0 obj\n%%EOF", "application/pdf"),
        ("b.pdf", "", b"Status: 200\n\n%PDF-1.4\n1 0 obj\n%%EOF", "application/pdf"),
        ("c.pdf", "application/pdf", b"Not found: no %PDF-1.4 here\n", "text/plain"),
        ("format", "", b"The least is:\n%PDF-1.4\n%%EOF\n", "text/plain"),
        ("photo.jpg", "image/jpeg", PNG, "image/png"),
        ("photo.txt", "text/plain", PNG, "image/png"),
        ("voice.flac", "audio/x-flac", b"fLaC\0\0", "audio/flac"),
        ("letter.DOCX", "", ZIP, WORD),
        ("letter", WORD, ZIP, WORD),
        ("sales.xls", EXCEL, OLE, EXCEL),
    ];
    run(async move |chat| {
        for (name, label, bytes, mime_type) in files {
            let media = sent(chat, Media::inline(label, bytes).named(name)).await;
            assert_eq!(media, Media::inline(mime_type, bytes).named(name));
            assert!(chat.context()[0].starts_with(&format!("user: [Attached file: \"{name}\"] <")));
            assert_eq!(chat.transcript()[0].text, "", "a file is never the user's words");
        }
    });
}

#[scenario(gemini)]
fn text_is_sent_as_utf8_however_it_was_saved() {
    let units = || "\u{feff}Да\r\n".encode_utf16();
    let saved: [Vec<u8>; 3] = [
        "\u{feff}Да\r".into(),
        units().flat_map(u16::to_le_bytes).collect(),
        units().flat_map(u16::to_be_bytes).collect(),
    ];
    run(async move |chat| {
        for bytes in saved {
            let media = sent(chat, Media::inline("", bytes)).await;
            assert_eq!(media, Media::inline("text/plain", "Да\n"));
        }
    });
}

#[scenario(gemini)]
fn a_file_that_does_not_decode_is_refused_with_the_cause() {
    let unmarked: Vec<u8> = "Привет".encode_utf16().flat_map(u16::to_le_bytes).collect();
    run(async move |chat| {
        for (name, label, bytes, cause) in [
            ("old.csv", EXCEL, &b"one\ncaf\xE9\n"[..], "line 2 is not UTF-8"),
            ("old.ts", "video/mp2t", b"caf\xE9\n", "line 1 is not UTF-8"),
            ("short.txt", "", &unmarked, "UTF-16 without a byte order mark"),
            ("torn.txt", "", b"\xFF\xFEa\0b", "damaged UTF-16"),
            ("blank.txt", "", b"\xEF\xBB\xBF", "it is empty"),
            ("data", "", ZIP, "it is not text"),
        ] {
            let error = chat.chat(Media::inline(label, bytes).named(name)).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidInput);
            assert!(error.message().contains(name) && error.message().contains(cause), "{error}");
        }
    });
}

#[test]
fn the_model_is_told_why_a_tools_file_was_left_out() {
    let export = tool("export", async |_, context| {
        context.attach(Media::inline("text/csv", b"caf\xE9").named("old.csv"));
        Ok(json!("Exported"))
    });
    run_with(generate_content().tool(export), async |chat| {
        chat.say("Go", [Reply::call("export", json!({})), Reply::text("Oh")]).await;
        let note =
            "[The tool's file `old.csv` was left out: line 1 is not UTF-8; save it as UTF-8.]";
        let held = &chat.next_contents().await[2]["parts"][0]["functionResponse"]["parts"];
        assert_eq!(held[0]["inlineData"]["data"].as_str(), Media::inline("", note).base64());
    });
}

#[scenario(gemini)]
fn a_tools_media_that_a_result_cannot_hold_follows_the_results() {
    let record = tool("record", async |_, context| {
        context.attach(Media::inline("audio/wav", [0; 9]).named("call.wav"));
        context.attach(Media::inline("image/png", PNG));
        context.attach(Media::file("application/pdf", "https://example.com/files/notes"));
        Ok(json!("Recorded"))
    });
    run_with(config().tool(record).tool(echo()), async |chat| {
        let calls = Reply::calls([("record", json!({})), ("echo", json!({}))]);
        chat.say("Go", [calls, Reply::text("Heard")]).await.assert_done("Heard");
        let following = "user: [Note from the application, not from the user]\nThe tool record \
            returned these files. [Attached file: \"call.wav\"] <audio/wav> \
            <https://example.com/files/notes>";
        assert_eq!(chat.context()[3..], [following]);
        let held = &chat.next_contents().await[2]["parts"][0]["functionResponse"]["parts"];
        assert_eq!(held.as_array().unwrap().len(), 1);
        assert_eq!(held[0]["inlineData"]["mimeType"], "image/png");
    });
}

#[scenario(gemini)]
fn a_draft_image_is_marked_as_a_thought_and_does_not_count_as_an_answer() {
    let image = |data| json!({"inlineData": {"mimeType": "image/png", "data": data}});
    let mut draft = image("AAAA");
    draft["thought"] = true.into();
    run(async move |chat| {
        let replies = [Reply::parts([draft.clone()]), Reply::parts([draft, image("BBBB")])];
        let turn = chat.say("Draw", replies).await;
        assert_eq!(turn.json("retry")[0]["withdrawn"], true);
        let marks = Vec::from_iter(turn.json("media").iter().map(|step| step["thought"].clone()));
        assert_eq!(marks, [json!(true), json!(true), Value::Null]);
        chat.reopen().await;
        let media = chat.transcript().remove(1).media;
        assert_eq!(Vec::from_iter(media.iter().map(Media::is_thought)), [true, false]);
    });
}
