//! A scripted model behind OpenAI's chat API, so that a real agent can work offline.

use std::{path::PathBuf, sync::Arc};

use axum::{Json, Router, extract::State, http::header, routing::post};
use serde_json::{Value, json};

use super::World;

#[derive(Clone)]
pub enum Step {
    /// Calls the offered tool whose name ends with this.
    Call(&'static str, Value),
    Say(&'static str),
}

/// For each phrase that a prompt may hold, in any case, what the model does, one step for each request.
pub type Script = Vec<(&'static str, Vec<Step>)>;

fn next_message(script: &Script, request: &Value) -> Option<Value> {
    let (messages, tools) = (request["messages"].as_array()?, request["tools"].as_array()?);
    let (asked, steps) =
        messages.iter().enumerate().rev().filter(|(_, it)| it["role"] == "user").find_map(|(at, it)| {
            let prompt = it["content"].to_string().to_lowercase();
            script.iter().find(|(phrase, _)| prompt.contains(phrase)).map(|(_, steps)| (at, steps))
        })?;
    Some(match steps.get(messages[asked..].iter().filter(|message| message["role"] == "tool").count())? {
        Step::Say(text) => json!({"role": "assistant", "content": text}),
        Step::Call(suffix, arguments) => {
            let name = tools
                .iter()
                .filter_map(|tool| tool["function"]["name"].as_str())
                .find(|name| name.ends_with(suffix))?;
            let function = json!({"name": name, "arguments": arguments.to_string()});
            let call =
                json!({"index": 0, "id": uuid::Uuid::new_v4().to_string(), "type": "function", "function": function});
            json!({"role": "assistant", "tool_calls": [call]})
        }
    })
}

/// Gives the model's base address.
pub async fn serve(script: Script) -> String {
    let complete = async |State(script): State<Arc<Script>>, Json(request): Json<Value>| {
        let message =
            next_message(&script, &request).unwrap_or(json!({"role": "assistant", "content": "Nothing is scripted."}));
        let reason = if message["tool_calls"].is_null() { "stop" } else { "tool_calls" };
        let choice = json!({"index": 0, "delta": message, "message": message, "finish_reason": reason});
        let reply = json!({"id": "scripted", "created": 0, "model": "scripted", "choices": [choice]});
        match request["stream"] == true {
            true => ([(header::CONTENT_TYPE, "text/event-stream")], format!("data: {reply}\n\ndata: [DONE]\n\n")),
            false => ([(header::CONTENT_TYPE, "application/json")], reply.to_string()),
        }
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}/v1", listener.local_addr().unwrap());
    let router = Router::new().route("/v1/chat/completions", post(complete)).with_state(Arc::new(script));
    tokio::spawn(axum::serve(listener, router).into_future());
    address
}

/// A file among the agents that `scripts/test` installs.
pub fn installed(path: &str) -> PathBuf {
    let file = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/agents/node_modules").join(path);
    assert!(file.exists(), "{} is missing: scripts/test installs it", file.display());
    file
}

/// Makes real OpenCode the agent, cut off from everything but the scripted model. Gives its workspace.
pub async fn use_opencode(world: &mut World, script: Script) -> PathBuf {
    use_opencode_at(world, &serve(script).await)
}

/// The same, for a model at this base address.
pub fn use_opencode_at(world: &mut World, model: &str) -> PathBuf {
    let system = if cfg!(target_os = "macos") { "darwin" } else { "linux" };
    let processor = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
    let provider = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": model, "apiKey": "unused"},
        "models": {"model": {"tool_call": true}},
    });
    let config = json!({"provider": {"scripted": provider}, "enabled_providers": ["scripted"], "model": "scripted/model", "share": "disabled"});
    world.set("AGENT_PROTOCOL", "opencode");
    world.set("OPENCODE_BIN", installed(&format!("opencode-{system}-{processor}/bin/opencode")).display());
    world.set("OPENCODE_CONFIG_CONTENT", config);
    for switch in
        ["PURE", "DISABLE_AUTOUPDATE", "DISABLE_MODELS_FETCH", "DISABLE_DEFAULT_PLUGINS", "DISABLE_LSP_DOWNLOAD"]
    {
        world.set(&format!("OPENCODE_{switch}"), 1);
    }
    world.set("npm_config_offline", true);
    let workspace = world.home.path().join("project");
    std::fs::create_dir(&workspace).unwrap();
    world.args.extend(["--workspace".into(), "project".into()]);
    workspace
}
