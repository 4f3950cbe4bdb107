//! MIME types, as the API names them.

pub(super) const PDF: &str = "application/pdf";
pub(super) const PLAIN: &str = "text/plain";

/// Each type, and then the extensions and the other labels that stand for it.
const TYPES: &str = "\
text/plain txt
text/csv csv
text/html html htm
text/markdown md
text/xml xml application/xml
application/pdf pdf
application/msword doc
application/vnd.ms-excel xls
application/vnd.ms-powerpoint ppt
application/vnd.openxmlformats-officedocument.wordprocessingml.document docx
application/vnd.openxmlformats-officedocument.spreadsheetml.sheet xlsx
application/vnd.openxmlformats-officedocument.presentationml.presentation pptx
image/png png
image/jpeg jpg jpeg image/jpg
image/webp webp
image/gif gif
image/heic heic
image/heif heif
audio/mpeg mp3
audio/wav wav audio/x-wav
audio/aiff aiff audio/x-aiff
audio/flac flac audio/x-flac
audio/m4a m4a audio/x-m4a
audio/ogg ogg
audio/l16
audio/pcm
video/mp4 mp4 video/x-m4v
video/quicktime mov
video/webm webm
video/wmv wmv video/x-ms-wmv
video/avi avi video/x-msvideo";

/// The MIME type that `label` names, unless the label is empty or only says "binary".
pub(super) fn by_label(label: &str) -> Option<&str> {
    let essence = label.split(';').next().unwrap_or_default().trim();
    let says_something = essence.contains('/') && essence != "application/octet-stream";
    says_something.then(|| find(essence).unwrap_or(essence))
}

pub(super) fn by_extension(name: &str) -> Option<&'static str> {
    find(name.rsplit_once('.')?.1)
}

/// The formats that files are most often misnamed among. Text must have been ruled out.
pub(super) fn by_signature(start: &[u8]) -> Option<&'static str> {
    find(match start {
        [b'%', b'P', b'D', b'F', b'-', ..] => "pdf",
        [0x89, b'P', b'N', b'G', ..] => "png",
        [0xFF, 0xD8, 0xFF, ..] => "jpg",
        [b'G', b'I', b'F', b'8', ..] => "gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "webp",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'A', b'V', b'E', ..] => "wav",
        _ => return None,
    })
}

pub(super) fn is_text(mime_type: &str) -> bool {
    mime_type.starts_with("text/")
}

/// The API knows few text types. Any other text, source code included, goes as plain.
pub(super) fn is_known_text(mime_type: &str) -> bool {
    is_text(mime_type) && find(mime_type).is_some()
}

/// Whether it is a known type that browsers never put on text, as they do Excel's on CSV.
pub(super) fn is_binary(mime_type: &str) -> bool {
    !is_text(mime_type) && !mime_type.ends_with("ms-excel") && find(mime_type).is_some()
}

fn find(word: &str) -> Option<&'static str> {
    let has_word = |line: &&str| line.split(' ').any(|known| known.eq_ignore_ascii_case(word));
    TYPES.split('\n').find(has_word)?.split(' ').next()
}
