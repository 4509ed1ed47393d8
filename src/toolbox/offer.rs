//! What a voice model gets of a server's tools, and of their results.

use qwenaudio_config::mcp::Server;
use qwenaudio_protocol::{external::ExternalTool, text, tools::Manual};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents, Tool};
use serde_json::{Value, json};

const DESCRIPTION_CHARS: usize = 1000;
const MAX_SCHEMA_BYTES: usize = 8192;
/// All the tools go to the provider in one frame, with the instructions.
const MAX_TOTAL_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Offer {
    pub tools: Vec<ExternalTool>,
    /// Why an enabled tool is not among them.
    pub notices: Vec<String>,
}

impl Offer {
    pub fn of(server: &Server, listed: &[Tool]) -> Self {
        let mut offer = Self::default();
        for enabled in &server.tools {
            let name = &enabled.name;
            let Some(tool) = listed.iter().find(|tool| tool.name == *name) else {
                let known = text::line(&listed.iter().map(|tool| &*tool.name).collect::<Vec<_>>().join(", "), 400);
                offer.notices.push(format!("The server has no tool {name}. It has: {known}."));
                continue;
            };
            let mut parameters = (*tool.input_schema).clone();
            // Providers refuse the whole session over one schema that lacks these.
            parameters.insert("type".into(), "object".into());
            parameters.entry("properties").or_insert(json!({}));
            let parameters = Value::Object(parameters);
            if parameters.to_string().len() > MAX_SCHEMA_BYTES {
                offer
                    .notices
                    .push(format!("The schema of {name} is over {MAX_SCHEMA_BYTES} bytes. Give it to the agent."));
                continue;
            }
            let description = enabled.description.as_deref().or(tool.description.as_deref()).unwrap_or(name);
            let description = text::line(description, DESCRIPTION_CHARS);
            offer.tools.push(ExternalTool {
                manual: Manual { name: enabled.offered_as.clone(), description, parameters },
                label: text::line(&format!("{name} of {}", server.name), 100),
                policy: enabled.policy,
            });
        }
        offer
    }
}

/// The tools that fit, in order, and those that do not.
pub fn share_budget(tools: impl Iterator<Item = ExternalTool>) -> (Vec<ExternalTool>, Vec<ExternalTool>) {
    let mut room = MAX_TOTAL_BYTES;
    tools
        .partition(|tool| room.checked_sub(json!(tool.manual).to_string().len()).inspect(|left| room = *left).is_some())
}

/// A voice model takes only text, so anything else is named and left out.
pub fn output(result: CallToolResult) -> Result<String, String> {
    let blocks = result.content.into_iter().map(|block| match block {
        ContentBlock::Text(content) => content.text,
        ContentBlock::ResourceLink(link) => format!("{}: {}", link.name, link.uri),
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { text, .. } => text,
            _ => "[A file, which cannot be shown.]".into(),
        },
        _ => "[An image or a sound, which cannot be shown.]".into(),
    });
    let text = match (blocks.collect::<Vec<_>>().join("\n"), result.structured_content) {
        (text, _) if !text.trim().is_empty() => text,
        (_, Some(structured)) => structured.to_string(),
        (_, None) => "The tool gave no output.".into(),
    };
    if result.is_error == Some(true) { Err(text) } else { Ok(text) }
}
