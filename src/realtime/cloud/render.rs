//! Meanings, put into words for a model.
//!
//! Foreign text reaches the model only through [`escape`], so the only `<` that it is given are those of our tags.

use qwenaudio_config::prompt::Cue;
use qwenaudio_protocol::{
    Millis,
    question::Question,
    realtime::{Fact, Purpose, Setup},
    tools::{ErrorCode, TaskBrief, ToolError, ToolOutput},
};
use serde_json::{Value, json};

/// Providers close the connection on a frame over 256 KiB, and JSON may spend six bytes on a character.
const MAX_ITEM_CHARS: usize = 40_000;

/// Other ampersands are left alone, so that `a && b` reads as it is.
pub fn escape(foreign: &str) -> String {
    foreign.replace("&amp;", "&amp;amp;").replace("&lt;", "&amp;lt;").replace('<', "&lt;")
}

/// Undoes [`escape`] in what the model passes on, so that the agent gets `Vec<T>` as the user typed it.
pub fn unescape(arguments: &str) -> String {
    arguments.replace("&lt;", "<").replace("&amp;", "&")
}

fn tagged(tag: &str, content: Value) -> String {
    format!("<{tag}>{}</{tag}>", escape(&content.to_string()))
}

/// One item, or several if the text is long. The role is always the user's: some providers take a system item
/// for new instructions.
fn messages(text: &str) -> Vec<Value> {
    let message = |part: &[char]| {
        let text: String = part.iter().collect();
        json!({ "type": "message", "role": "user", "content": [{ "type": "input_text", "text": text }] })
    };
    text.chars().collect::<Vec<_>>().chunks(MAX_ITEM_CHARS).map(message).collect()
}

pub fn context(setup: &Setup) -> Vec<Value> {
    let history = setup.history.iter().map(|(role, text)| json!({ "role": role, "text": text }));
    let context = json!({
        "time_zone": setup.time_zone,
        "locale": setup.locale,
        "connected_at": setup.local_time,
        "agent": setup.agent,
        "earlier_conversation": history.collect::<Value>(),
        "tasks_under_way": setup.active_tasks,
    });
    messages(&tagged("context", context))
}

pub fn fact(fact: &Fact) -> Vec<Value> {
    match fact {
        Fact::Typed { text, files } if files.is_empty() => messages(&escape(text)),
        Fact::Typed { text, files } => messages(&format!("{}\n{}", tagged("files", json!(files)), escape(text))),
        Fact::Staged(files) => messages(&tagged("files", json!({ "for_the_next_turn": files }))),
        Fact::ToolOutput { call, output } => {
            vec![json!({ "type": "function_call_output", "call_id": call, "output": tool_output(output) })]
        }
        Fact::Question(question) => messages(&question_text(question)),
        Fact::Results(tasks) => messages(&tagged("results", json!(tasks))),
    }
}

fn tool_output(output: &ToolOutput) -> String {
    let text = escape(&json!(output).to_string());
    if text.chars().nth(MAX_ITEM_CHARS).is_none() {
        return text;
    }
    let error = ToolError::new(ErrorCode::Unavailable, "The answer is too long. Ask about one task at a time.");
    json!(ToolOutput::Failed(error)).to_string()
}

/// Ids carry the names that the tools' arguments have.
fn question_text(question: &Question) -> String {
    match question {
        Question::Permission(permission) => tagged(
            "permission",
            json!({
                "permission_id": permission.id,
                "task_id": permission.work_id,
                "status": permission.status,
                "summary": permission.summary,
                "operation": permission.operation,
            }),
        ),
        Question::Input(request) => tagged(
            "question",
            json!({
                "question_id": request.id,
                "task_id": request.task_id,
                "status": request.status,
                "prompt": request.prompt,
                "answer": request.mode,
            }),
        ),
    }
}

pub fn progress(task: &TaskBrief) -> Vec<Value> {
    messages(&tagged("progress", json!(task)))
}

pub fn interruption(played_ms: Millis, heard: &str) -> Vec<Value> {
    messages(&tagged("interrupted", json!({ "played_ms": played_ms, "heard_roughly_up_to": heard })))
}

/// The cue for a response, and the ids of what it is about.
pub fn cue(purpose: &Purpose) -> Option<(Cue, Vec<&str>)> {
    fn ids(tasks: &[TaskBrief]) -> Vec<&str> {
        tasks.iter().map(|task| task.task_id.as_str()).collect()
    }
    Some(match purpose {
        Purpose::Answer | Purpose::AfterTools => return None,
        Purpose::Resume => (Cue::Resume, Vec::new()),
        Purpose::KeepPromise => (Cue::KeepPromise, Vec::new()),
        Purpose::Announce(tasks) => (Cue::Announce, ids(tasks)),
        Purpose::Recap(tasks) => (Cue::Recap, ids(tasks)),
        Purpose::Progress(task) => (Cue::Progress, vec![task.task_id.as_str()]),
        Purpose::Ask(Question::Permission(permission)) => (Cue::Permission, vec![permission.id.as_str()]),
        Purpose::Ask(Question::Input(request)) => (Cue::Question, vec![request.id.as_str()]),
    })
}
