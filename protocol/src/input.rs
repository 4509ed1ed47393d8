//! What a user types or attaches, and its limits.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    audio::{decoded_len, is_base64},
    ids::InputId,
    text,
};

pub const MAX_PARTS: usize = 16;
pub const MAX_TEXT_CHARS: usize = 100_000;
pub const MAX_FILE_BYTES: usize = 8 << 20;
pub const MAX_MESSAGE_BYTES: usize = 12 << 20;
const MAX_NAME_CHARS: usize = 240;
const MAX_LINK_BYTES: usize = 8192;

/// A piece of a message, as a client sends it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Part {
    Text {
        text: String,
    },
    File {
        #[serde(alias = "mimeType")]
        mime: String,
        /// http(s), or a base64 `data:` address of the same type.
        url: String,
        #[ts(optional)]
        filename: Option<String>,
        #[ts(optional)]
        source: Option<Source>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Source {
    #[ts(optional)]
    pub text: Option<Anchor>,
}

/// The words that stand for a file in the message's text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Anchor {
    pub value: String,
}

/// A file that has passed the limits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub name: String,
    pub mime: String,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Base64(Arc<str>),
    /// An http(s) address. The gateway never fetches it.
    Link(String),
}

/// All that the voice model learns of a file.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FileInfo {
    pub id: InputId,
    pub name: String,
    pub mime: String,
    pub bytes: usize,
}

/// A checked message.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Message {
    pub text: String,
    pub files: Vec<Attachment>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum InputError {
    #[error("The message is empty. Send some text or a file.")]
    Empty,
    #[error("A message may have {MAX_PARTS} parts. Send the rest in another one.")]
    TooManyParts,
    #[error("A message may have {MAX_TEXT_CHARS} characters. Attach longer text as a file.")]
    TextTooLong,
    #[error("{0} is over 8 MiB. Put it in the agent's workspace and name it instead.")]
    FileTooLarge(String),
    #[error("The files of one message may total 12 MiB. Send fewer at a time.")]
    MessageTooLarge,
    #[error("{0} needs a MIME type such as image/png.")]
    BadType(String),
    #[error("{0} needs an http(s) address, or a base64 data: address of its own MIME type.")]
    BadAddress(String),
}

impl Attachment {
    fn new(name: String, mime: &str, url: String) -> Result<Self, InputError> {
        let mime = essence(mime);
        let is_token = |s: &str| !s.is_empty() && s.bytes().all(|b| b.is_ascii_alphanumeric() || b"+-._".contains(&b));
        if mime.len() > 255 || !mime.split_once('/').is_some_and(|(kind, sub)| is_token(kind) && is_token(sub)) {
            return Err(InputError::BadType(name));
        }
        let data = url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"));
        let is_link = url.starts_with("https://") || url.starts_with("http://");
        let content = match data {
            Some((_, data)) if decoded_len(data) > MAX_FILE_BYTES => return Err(InputError::FileTooLarge(name)),
            Some((declared, data)) if essence(declared) == mime && is_base64(data) => Content::Base64(data.into()),
            None if is_link && url.len() <= MAX_LINK_BYTES => Content::Link(url),
            _ => return Err(InputError::BadAddress(name)),
        };
        Ok(Self { name, mime, content })
    }

    pub fn byte_len(&self) -> usize {
        match &self.content {
            Content::Base64(data) => decoded_len(data),
            Content::Link(_) => 0,
        }
    }
}

fn essence(mime: &str) -> String {
    mime.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

impl Message {
    /// Checks a client's parts. `text` counts when there is no text part. Each file is named in the text.
    pub fn new(parts: Vec<Part>, text: Option<String>) -> Result<Self, InputError> {
        if parts.len() > MAX_PARTS {
            return Err(InputError::TooManyParts);
        }
        let (mut texts, mut anchors, mut files) = (Vec::new(), Vec::new(), Vec::new());
        for part in parts {
            match part {
                Part::Text { text } => texts.push(text),
                Part::File { mime, url, filename, source } => {
                    let name = filename.map(|name| text::line(&name, MAX_NAME_CHARS));
                    let number = files.len() + 1;
                    let anchor = match (source.and_then(|source| source.text), &name) {
                        (Some(anchor), _) => text::line(&anchor.value, MAX_NAME_CHARS),
                        (None, _) if essence(&mime).starts_with("image/") => format!("[Image {number}]"),
                        (None, Some(name)) => format!("@{name}"),
                        (None, None) => format!("[File {number}]"),
                    };
                    files.push(Attachment::new(name.unwrap_or_else(|| anchor.clone()), &mime, url)?);
                    anchors.push(anchor);
                }
            }
        }
        let typed = if texts.is_empty() { text.unwrap_or_default() } else { texts.join("\n") };
        if typed.chars().nth(MAX_TEXT_CHARS).is_some() {
            return Err(InputError::TextTooLong);
        }
        if files.iter().map(Attachment::byte_len).sum::<usize>() > MAX_MESSAGE_BYTES {
            return Err(InputError::MessageTooLarge);
        }
        anchors.retain(|anchor| !typed.contains(anchor));
        anchors.push(typed);
        let text = anchors.join(" ").trim().to_owned();
        if text.is_empty() { Err(InputError::Empty) } else { Ok(Self { text, files }) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(mime: &str, url: &str, filename: Option<&str>) -> Part {
        Part::File { mime: mime.into(), url: url.into(), filename: filename.map(Into::into), source: None }
    }

    fn text_file(bytes: usize) -> Part {
        file("text/plain", &format!("data:text/plain;base64,{}", "AAAA".repeat(bytes / 3)), Some("a.txt"))
    }

    #[test]
    fn files_missing_from_the_text_are_named_before_it() {
        let parts = vec![file("IMAGE/PNG", "data:image/png;base64,AAAA", None), text_file(3)];
        assert_eq!(Message::new(parts, Some("see @a.txt".into())).unwrap().text, "[Image 1] see @a.txt");
    }

    #[test]
    fn each_limit_has_its_own_refusal() {
        let name = || "a.txt".to_owned();
        let cases = [
            (vec![Part::Text { text: " \n".into() }], InputError::Empty),
            (vec![text_file(3); 17], InputError::TooManyParts),
            (vec![Part::Text { text: "字".repeat(100_001) }], InputError::TextTooLong),
            (vec![text_file(MAX_FILE_BYTES + 3)], InputError::FileTooLarge(name())),
            (vec![text_file(7 << 20); 2], InputError::MessageTooLarge),
            (vec![file("text", "https://a.example/", Some("a.txt"))], InputError::BadType(name())),
            (vec![file("text/plain", "file:///etc/hosts", Some("a.txt"))], InputError::BadAddress(name())),
            (vec![file("text/plain", "data:image/png;base64,AAAA", Some("a.txt"))], InputError::BadAddress(name())),
        ];
        for (parts, error) in cases {
            assert_eq!(Message::new(parts, None), Err(error));
        }
        assert!(Message::new(vec![text_file(MAX_FILE_BYTES)], Some("字".repeat(100_000))).is_ok());
    }
}
