//! Gives Codex a model, and a provider for it.

use serde_json::{Map, Value, json};

use super::{Variables, opencode::object_at};

pub(super) const CONFIG: &str = "CODEX_CONFIG";
const PROVIDER: &str = "qwenaudio";
const DASHSCOPE_URL: &str = "https://dashscope.aliyuncs.com/compatible-mode/v1";

/// Codex keeps its own provider, unless the user names an address, or a Qwen model for which they have a key.
pub(super) fn configure(variables: &mut Variables, mut config: Map<String, Value>, model: Option<&str>) {
    let has_dashscope_key = variables.get("DASHSCOPE_API_KEY").is_some();
    let is_qwen = model.is_some_and(|model| model.starts_with("qwen"));
    if let Some(model) = model {
        config.insert("model".into(), model.into());
    }
    if let Some(url) = variables.get("CODEX_BASE_URL").or((is_qwen && has_dashscope_key).then_some(DASHSCOPE_URL)) {
        let key = if has_dashscope_key { "DASHSCOPE_API_KEY" } else { "OPENAI_API_KEY" };
        let provider = json!({ "name": PROVIDER, "base_url": url, "env_key": key, "wire_api": "responses" });
        object_at(&mut config, "model_providers").insert(PROVIDER.into(), provider);
        config.insert("model_provider".into(), PROVIDER.into());
        variables.set("MODEL_PROVIDER", PROVIDER);
    }
    if !config.is_empty() {
        variables.set(CONFIG, Value::Object(config).to_string());
    }
}
