//! Between ACP's content blocks and the gateway's attachments and artifacts.

use std::time::Duration;

use agent_client_protocol::v1::schema::{
    AudioContent, BlobResourceContents, ContentBlock, Diff, EmbeddedResource, EmbeddedResourceResource as Resource,
    ImageContent, PromptCapabilities, ResourceLink, TextResourceContents,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use qwenaudio_protocol::{
    audio::{decoded_len, is_base64},
    input::{Attachment, Content, MAX_FILE_BYTES},
    task::{Artifact, ArtifactBody},
    text,
};
use similar::TextDiff;

const DIFF: &str = "text/x-diff";
const MAX_TEXT_CHARS: usize = 100_000;
const MAX_LINK_BYTES: usize = 8192;
/// After this a diff is still right, only not the shortest.
const DIFF_PATIENCE: Duration = Duration::from_millis(200);

/// The attachment as a native block. None if the agent takes no such block.
pub fn attachment_block(file: &Attachment, accepts: &PromptCapabilities) -> Option<ContentBlock> {
    let Attachment { name, mime, content } = file;
    match content {
        Content::Link(url) => Some(link_block(name, mime, url)),
        Content::Base64(data) => data_block(name, mime, data, accepts),
    }
}

/// The block from which an artifact was made. An edit has none.
pub fn artifact_block(artifact: &Artifact, accepts: &PromptCapabilities) -> Option<ContentBlock> {
    let Artifact { name, mime, body, .. } = artifact;
    match body {
        ArtifactBody::Link { uri } => Some(link_block(name, mime, uri)),
        ArtifactBody::Data { base64 } => data_block(name, mime, base64, accepts),
        ArtifactBody::Text { text } => (mime != DIFF).then(|| text_block(name, mime, text, accepts)),
    }
}

fn link_block(name: &str, mime: &str, uri: &str) -> ContentBlock {
    ContentBlock::ResourceLink(ResourceLink::new(name, uri).mime_type(mime))
}

fn data_block(name: &str, mime: &str, base64: &str, accepts: &PromptCapabilities) -> Option<ContentBlock> {
    match mime.split('/').next() {
        Some("image") if mime != "image/svg+xml" => {
            return accepts.image.then(|| ContentBlock::Image(ImageContent::new(base64, mime)));
        }
        Some("audio") => return accepts.audio.then(|| ContentBlock::Audio(AudioContent::new(base64, mime))),
        _ => {}
    }
    let text = BASE64_STANDARD.decode(base64).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    match text.filter(|text| mime != "application/pdf" && !text.contains('\0')) {
        Some(text) => Some(text_block(name, mime, &text, accepts)),
        None => accepts.embedded_context.then(|| {
            embedded(Resource::BlobResourceContents(BlobResourceContents::new(base64, uri_of(name)).mime_type(mime)))
        }),
    }
}

fn text_block(name: &str, mime: &str, text: &str, accepts: &PromptCapabilities) -> ContentBlock {
    if accepts.embedded_context {
        embedded(Resource::TextResourceContents(TextResourceContents::new(text, uri_of(name)).mime_type(mime)))
    } else {
        format!("The contents of {name}:\n\n{text}").into()
    }
}

fn embedded(resource: Resource) -> ContentBlock {
    ContentBlock::Resource(EmbeddedResource::new(resource))
}

/// Not a `file:` address, which an agent would try to open.
fn uri_of(name: &str) -> String {
    format!("attachment:///{}", url::form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>())
}

/// A block other than text, as an artifact that has no id yet. None if it is malformed or too large.
pub fn artifact_of(block: ContentBlock) -> Option<Artifact> {
    let data = |base64: String| {
        let is_fit = decoded_len(&base64) <= MAX_FILE_BYTES && is_base64(&base64);
        is_fit.then(|| ArtifactBody::Data { base64: base64.into() })
    };
    let file_name = |uri: &str| uri.rsplit('/').next().unwrap_or_default().to_owned();
    let (name, mime, body) = match block {
        ContentBlock::Image(image) => ("Image".into(), Some(image.mime_type), data(image.data)?),
        ContentBlock::Audio(audio) => ("Audio".into(), Some(audio.mime_type), data(audio.data)?),
        ContentBlock::ResourceLink(link) if link.uri.len() <= MAX_LINK_BYTES => {
            (link.name, link.mime_type, ArtifactBody::Link { uri: text::printable(&link.uri).into() })
        }
        ContentBlock::Resource(EmbeddedResource { resource: Resource::TextResourceContents(file), .. }) => {
            (file_name(&file.uri), file.mime_type.or(Some("text/plain".into())), text_body(&file.text))
        }
        ContentBlock::Resource(EmbeddedResource { resource: Resource::BlobResourceContents(file), .. }) => {
            (file_name(&file.uri), file.mime_type, data(file.blob)?)
        }
        _ => return None,
    };
    Some(artifact(&name, mime.as_deref().unwrap_or("application/octet-stream"), body))
}

/// An edit, as a unified diff.
pub fn diff_artifact(diff: &Diff) -> Artifact {
    let path = diff.path.display().to_string();
    let (old_name, old) = diff.old_text.as_deref().map_or(("/dev/null", ""), |old| (&path, old));
    let changes = TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(old, &diff.new_text);
    artifact(&path, DIFF, text_body(&changes.unified_diff().header(old_name, &path).to_string()))
}

fn artifact(name: &str, mime: &str, body: ArtifactBody) -> Artifact {
    Artifact { id: String::new(), name: text::line(name, 240), mime: text::line(mime, 255), body }
}

fn text_body(whole: &str) -> ArtifactBody {
    ArtifactBody::Text { text: text::printable(&text::excerpt(&text::mask_secrets(whole), MAX_TEXT_CHARS)).into() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_attachment_takes_the_richest_block_that_the_agent_accepts() {
        let all = PromptCapabilities::new().image(true).audio(true).embedded_context(true);
        let kinds = |mime: &str, bytes: &[u8]| {
            let content = Content::Base64(BASE64_STANDARD.encode(bytes).into());
            let file = Attachment { name: "a b".into(), mime: mime.into(), content };
            json!(
                [&all, &PromptCapabilities::new()]
                    .map(|accepts| json!(attachment_block(&file, accepts))["type"].take())
            )
        };
        assert_eq!(kinds("image/png", b"x"), json!(["image", null]));
        assert_eq!(kinds("audio/wav", b"x"), json!(["audio", null]));
        assert_eq!(kinds("application/json", b"{}"), json!(["resource", "text"]));
        assert_eq!(kinds("application/zip", b"\xff\0"), json!(["resource", null]));
    }

    #[test]
    fn an_edit_is_a_masked_unified_diff() {
        let artifact = diff_artifact(&Diff::new("/w/.env", "A=1\nAPI_KEY=abc\n").old_text("A=1\n"));
        let text = "--- /w/.env\n+++ /w/.env\n@@ -1 +1,2 @@\n A=1\n+API_KEY=***\n".into();
        assert_eq!((artifact.mime.as_str(), artifact.body), (DIFF, ArtifactBody::Text { text }));
    }
}
