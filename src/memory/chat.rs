//! A text model behind OpenAI's chat API.

use async_trait::async_trait;
use qwenaudio_actors::TextModel;
use qwenaudio_config::ChatEndpoint;
use serde_json::{Value, json};

use crate::web_client;

const MAX_ANSWER_BYTES: usize = 256 << 10;

pub struct ChatModel(pub ChatEndpoint);

#[async_trait]
impl TextModel for ChatModel {
    async fn complete(&self, instructions: &str, input: &str) -> Result<String, String> {
        let ChatEndpoint { url, key, model } = &self.0;
        let mut address = url.clone();
        address.set_path(&format!("{}/chat/completions", url.path().trim_end_matches('/')));
        let messages = json!([{ "role": "system", "content": instructions }, { "role": "user", "content": input }]);
        let mut request =
            web_client::new(url).await?.post(address).json(&json!({ "model": model, "messages": messages }));
        if let Some(key) = key {
            request = request.bearer_auth(key.expose());
        }
        let broken = |error: reqwest::Error| {
            let cause = anyhow::Error::from(error.without_url());
            format!("The model cannot be reached: {}. Check QWEN_AUDIO_MEMORY_BASE_URL.", cause.root_cause())
        };
        let mut response = request.send().await.map_err(broken)?;
        if !response.status().is_success() {
            let status = response.status();
            return Err(format!("The model answered {status}. Check QWEN_AUDIO_MEMORY_API_KEY, _MODEL and _BASE_URL."));
        }
        let mut body = Vec::new();
        while body.len() <= MAX_ANSWER_BYTES
            && let Some(chunk) = response.chunk().await.map_err(broken)?
        {
            body.extend(chunk);
        }
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        let text = answer["choices"][0]["message"]["content"].as_str().map(Into::into);
        text.ok_or_else(|| "The answer is no chat completion, or is too long. Check QWEN_AUDIO_MEMORY_BASE_URL.".into())
    }
}
