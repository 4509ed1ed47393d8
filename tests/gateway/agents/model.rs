//! A model whose answers the test gives one by one, behind each of the four APIs that the agents speak.

use axum::{
    Json, Router,
    http::{StatusCode, Uri, header},
    response::{IntoResponse, Response},
    routing::post,
};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::support::patiently;

pub struct Model {
    pub origin: String,
    requests: mpsc::UnboundedReceiver<Request>,
    waiting: Vec<Request>,
}

pub struct Request {
    /// All that the model is shown.
    pub body: String,
    tools: Vec<Tool>,
    reply: oneshot::Sender<Answer>,
}

#[derive(Clone, Debug)]
struct Tool {
    namespace: Value,
    name: String,
}

enum Answer {
    Say(String),
    Call(Tool, Value),
    Fail,
}

impl Model {
    pub async fn serve() -> Self {
        let (sender, requests) = mpsc::unbounded_channel();
        let complete = async move |uri: Uri, Json(body): Json<Value>| {
            let (reply, answer) = oneshot::channel();
            let tools = tools_in(&body["tools"], &Value::Null);
            // A request without tools is for a title or the like.
            if !tools.is_empty() {
                let _ = sender.send(Request { body: body.to_string(), tools, reply });
            } else {
                let _ = reply.send(Answer::Say("Untitled".into()));
            }
            render(uri.path(), &body, answer.await.unwrap_or(Answer::Fail))
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, Router::new().route("/{*api}", post(complete))).into_future());
        Self { origin, requests, waiting: Vec::new() }
    }

    /// The oldest request that matches, and for which the agent still waits.
    pub async fn asked(&mut self, what: &str, matches: impl Fn(&str) -> bool) -> Request {
        loop {
            self.waiting.retain(|request| !request.reply.is_closed());
            if let Some(found) = self.waiting.iter().position(|request| matches(&request.body)) {
                return self.waiting.remove(found);
            }
            self.waiting.push(patiently(&format!("the model asked {what}"), self.requests.recv()).await.unwrap());
        }
    }

    pub async fn about(&mut self, phrase: &str) -> Request {
        self.asked(phrase, |body| body.contains(phrase)).await
    }

    /// Answers every request in one way until `end`, for steps in which agents ask a different number of times.
    pub async fn keep_on<T>(&mut self, answer: impl Fn(Request), end: impl Future<Output = T>) -> T {
        let answering = async {
            loop {
                answer(self.about("").await);
            }
        };
        tokio::select! {
            ended = end => ended,
            never = answering => never,
        }
    }
}

impl Request {
    pub fn say(self, words: &str) {
        let _ = self.reply.send(Answer::Say(words.into()));
    }

    pub fn offers(&self, suffix: &str) -> bool {
        self.tools.iter().any(|tool| tool.name.ends_with(suffix))
    }

    /// Calls the tool with this name, or else the one whose name ends with it.
    pub fn call(self, name: &str, arguments: Value) {
        // Qwen Code offers MCP tools only through this one.
        if !self.offers(name) && self.offers("tool_call") {
            let name = format!("mcp__qwen_audio_agent__qwen_audio_agent_{name}");
            return self.call("tool_call", json!({"name": name, "arguments": arguments}));
        }
        let tools = self.tools.iter().filter(|tool| tool.name.ends_with(name));
        let tool = tools.min_by_key(|tool| tool.name.len()).unwrap_or_else(|| panic!("no {name} in {:?}", self.tools));
        let _ = self.reply.send(Answer::Call(tool.clone(), arguments));
    }

    pub fn fail(self) {
        let _ = self.reply.send(Answer::Fail);
    }
}

fn tools_in(offered: &Value, namespace: &Value) -> Vec<Tool> {
    let one = |tool: &Value| match tool["function"]["name"].as_str().or(tool["name"].as_str()) {
        _ if tool["tools"].is_array() => tools_in(&tool["tools"], &tool["name"]),
        Some(name) => vec![Tool { namespace: namespace.clone(), name: name.into() }],
        None => tools_in(&tool["functionDeclarations"], namespace),
    };
    offered.as_array().into_iter().flatten().flat_map(one).collect()
}

fn render(path: &str, request: &Value, answer: Answer) -> Response {
    let id = format!("call_{}", uuid::Uuid::new_v4().simple());
    let (words, call) = match answer {
        Answer::Say(words) => (words, None),
        Answer::Call(tool, arguments) => (String::new(), Some((tool, arguments))),
        Answer::Fail => {
            let error = json!({"code": 400, "type": "invalid_request_error", "message": "The model is out of order"});
            return (StatusCode::BAD_REQUEST, Json(json!({ "type": "error", "error": error }))).into_response();
        }
    };
    let events = match path.rsplit('/').next().unwrap() {
        "completions" => chat(&id, &words, call),
        "responses" => responses(&id, &words, call),
        "messages" => messages(&id, &words, call),
        method if method.contains("enerateContent") => gemini(&words, call),
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    if request["stream"] != true && !path.ends_with("streamGenerateContent") {
        return Json(&events[0]).into_response();
    }
    let frame = |event: &Value| match event["type"].as_str() {
        Some(kind) => format!("event: {kind}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    ([(header::CONTENT_TYPE, "text/event-stream")], events.iter().map(frame).collect::<String>()).into_response()
}

type Call = Option<(Tool, Value)>;

/// OpenAI's Chat Completions.
fn chat(id: &str, words: &str, call: Call) -> Vec<Value> {
    let reason = if call.is_some() { "tool_calls" } else { "stop" };
    let calls = call.map(|(tool, arguments)| {
        json!([{"index": 0, "id": id, "type": "function", "function": {"name": tool.name, "arguments": arguments.to_string()}}])
    });
    let message = json!({"role": "assistant", "content": words, "tool_calls": calls});
    let choice = json!({"index": 0, "delta": message, "message": message, "finish_reason": reason});
    vec![json!({"id": id, "created": 0, "model": "model", "choices": [choice]})]
}

/// OpenAI's Responses.
fn responses(id: &str, words: &str, call: Call) -> Vec<Value> {
    let message = |content| json!({"type": "message", "role": "assistant", "id": id, "content": content});
    let mut events = vec![json!({"type": "response.created", "response": {"id": id}})];
    let item = match call {
        Some((Tool { namespace, name }, arguments)) => {
            json!({"type": "function_call", "call_id": id, "namespace": namespace, "name": name, "arguments": arguments.to_string()})
        }
        None => {
            events.push(json!({"type": "response.output_item.added", "item": message(json!([]))}));
            events.push(json!({"type": "response.output_text.delta", "delta": words}));
            message(json!([{"type": "output_text", "text": words}]))
        }
    };
    events.push(json!({"type": "response.output_item.done", "item": item}));
    events.push(json!({"type": "response.completed", "response": {"id": id}}));
    events
}

/// Anthropic's Messages.
fn messages(id: &str, words: &str, call: Call) -> Vec<Value> {
    let (block, delta, reason) = match call {
        Some((tool, arguments)) => (
            json!({"type": "tool_use", "id": id, "name": tool.name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": arguments.to_string()}),
            "tool_use",
        ),
        None => (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": words}), "end_turn"),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message =
        json!({"id": id, "type": "message", "role": "assistant", "model": "model", "content": [], "usage": usage});
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

/// Google's Gemini API.
fn gemini(words: &str, call: Call) -> Vec<Value> {
    let part =
        call.map_or(json!({"text": words}), |(tool, args)| json!({"functionCall": {"name": tool.name, "args": args}}));
    vec![json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]})]
}
