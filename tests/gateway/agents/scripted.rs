//! What a real agent does only rarely, or only with a real model.

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;

use super::{Desk, column, gone, text};
use crate::support::{
    World,
    agent::{Process, ScriptedAgent},
    provider::Provider,
    until,
};

struct Working {
    desk: Desk,
    agent: ScriptedAgent,
    process: Process,
    task: String,
    prompt: Value,
}

async fn working() -> Working {
    let mut world = World::new();
    world.set("QWEN_AUDIO_AGENT_DEBUG_FAULTS", 1);
    let agent = ScriptedAgent::serve(&mut world).await;
    let mut desk = Desk::open(world).await;
    let task = desk.link.request("sort the post").await;
    let mut process = agent.started().await;
    let prompt = process.prompt().await;
    Working { desk, agent, process, task, prompt }
}

impl Working {
    fn ask(&self, id: &str, method: &str, mut params: Value) {
        params["sessionId"] = self.prompt["params"]["sessionId"].clone();
        self.process.peer.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
    }

    async fn response(&mut self, id: &str) -> Value {
        self.process.peer.wait("a response", |message| message["id"] == id).await
    }

    /// The next task goes to the same session, in a new process.
    async fn resumes(&mut self) {
        gone(self.process.pid).await;
        self.desk.link.request("water the plants").await;
        let mut process = self.agent.started().await;
        assert_eq!(
            process.peer.next("session/resume").await["params"]["sessionId"],
            self.prompt["params"]["sessionId"]
        );
        assert!(process.prompt().await.to_string().contains("water the plants"));
    }
}

#[tokio::test]
async fn an_answer_that_does_not_fit_is_refused_and_the_question_stays() {
    let mut working = working().await;
    let schema =
        json!({"type": "object", "properties": {"trays": {"type": "integer", "maximum": 5}}, "required": ["trays"]});
    working.ask(
        "form",
        "elicitation/create",
        json!({"mode": "form", "message": "How many?", "requestedSchema": schema}),
    );
    let task = working.desk.task(&working.task, |task| task["inputRequest"].is_object()).await;
    let path = format!("/api/inputs/{}", text(&task["inputRequest"]["id"]));
    let answer = async |words| working.desk.world.post(&path, json!({"action": "accept", "text": words})).await;
    let refusal = answer("9").await;
    assert_eq!(refusal.status, 400);
    assert!(refusal.body.to_string().contains("`trays` must be at most 5."));
    assert_eq!(answer("3").await.status, 200);
    assert_eq!(working.response("form").await["result"], json!({"action": "accept", "content": {"trays": 3}}));
}

#[tokio::test]
async fn a_request_that_the_agent_takes_back_is_withdrawn() {
    let Working { desk, process, task, .. } = working().await;
    process.ask_to_run("make");
    desk.asked(&task).await;
    process.peer.send(json!({"jsonrpc": "2.0", "method": "$/cancel_request", "params": {"requestId": "make"}}));
    desk.task(&task, |task| task["authorization"].is_null() && task["status"] == "running").await;
}

#[tokio::test]
async fn noise_unknown_calls_and_an_oversized_update_do_no_harm() {
    let mut working = working().await;
    let oversized = format!(r#"{{"jsonrpc":"2.0","method":"session/update","params":"{}"}}"#, "x".repeat(33 << 20));
    for line in
        ["npm notice", "", r#"{"level":"info"}"#, "[1]", r#"{"jsonrpc":"2.0","method":"craft/news"}"#, &oversized]
    {
        working.process.peer.send_raw(Message::text(line));
    }
    for (method, code) in [("fs/write_text_file", -32601), ("session/request_permission", -32602)] {
        working.ask(method, method, json!({}));
        assert_eq!(working.response(method).await["error"]["code"], code);
    }
    working.process.finish(&working.prompt, "Sorted.", "end_turn");
    assert_eq!(working.desk.ended(&working.task, "completed").await["result"], "Sorted.");
}

#[tokio::test]
async fn updates_that_arrive_together_keep_their_order_and_their_session() {
    let working = working().await;
    let own = &working.prompt["params"]["sessionId"];
    let chunk = |session: &Value, words: String| {
        let update = json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": words}});
        json!({"jsonrpc": "2.0", "method": "session/update", "params": {"sessionId": session, "update": update}})
    };
    let words = (0..100).map(|number| format!("{number},"));
    let mut lines: Vec<_> = words.clone().map(|word| chunk(own, word).to_string()).collect();
    lines.insert(50, chunk(&json!("another"), "stray".into()).to_string());
    lines.push(json!({"jsonrpc": "2.0", "id": working.prompt["id"], "result": {"stopReason": "end_turn"}}).to_string());
    working.process.peer.send_raw(Message::text(lines.join("\n")));
    assert_eq!(working.desk.ended(&working.task, "completed").await["result"], words.collect::<String>());
}

#[tokio::test]
async fn an_oversized_answer_ends_the_process_rather_than_leave_the_turn_open() {
    let mut working = working().await;
    working.process.peer.send(json!({"jsonrpc": "2.0", "id": working.prompt["id"], "result": "x".repeat(33 << 20)}));
    assert!(text(&working.desk.ended(&working.task, "failed").await["error"]).contains("over 32 MiB"));
    working.resumes().await;
}

#[tokio::test]
async fn an_agent_that_ignores_a_cancel_is_killed_and_its_session_resumed() {
    let mut working = working().await;
    working.desk.cancel(&working.task).await;
    assert!(text(&working.desk.ended(&working.task, "failed").await["error"]).contains("did not stop"));
    working.resumes().await;
}

#[tokio::test]
async fn a_crashed_actor_takes_its_process_along_and_no_task_runs_twice() {
    for kind in ["acp_session", "agent", "backend"] {
        let mut working = working().await;
        let actors = working.desk.world.get("/api/debug/actors").await;
        let actor = actors["actors"].as_array().unwrap().iter().find(|actor| actor["kind"] == kind).unwrap();
        working.desk.world.post(&format!("/api/debug/actors/{}/crash", text(&actor["id"])), json!({})).await;
        assert!(text(&working.desk.ended(&working.task, "failed").await["error"]).contains("lost track"));
        working.resumes().await;
    }
}

#[tokio::test]
async fn the_agent_runs_at_a_lower_priority() {
    let working = working().await;
    let niceness = |pid: String| column(pid, "nice").unwrap().parse::<i32>().unwrap();
    let expected = (niceness(std::process::id().to_string()) + 10).min(19);
    assert_eq!(niceness(working.process.pid.to_string()), expected);
}

#[tokio::test]
async fn a_missing_or_broken_program_shows_in_health_and_in_the_task() {
    let broken = json!(["-c", r"printf '\033[31mno config, token=abc\033[0m' >&2; exit 3"]).to_string();
    for (variables, before, after, words) in [
        (
            [("AGENT_PROTOCOL", "kimi"), ("KIMI_CODE_BIN", "~/kimi"), ("ACP_ARGS", "")],
            "NOT_INSTALLED",
            "NOT_INSTALLED",
            "npm install -g",
        ),
        (
            [("AGENT_PROTOCOL", "acp"), ("ACP_COMMAND", "sh"), ("ACP_ARGS", &broken)],
            "NOT_STARTED",
            "START_FAILED",
            "exit status: 3; it last wrote: no config, token=***",
        ),
    ] {
        let mut world = World::new();
        variables.iter().for_each(|(name, value)| world.set(name, value));
        let mut desk = Desk::open(world).await;
        assert_eq!(desk.health().await["code"], before);
        let task = desk.link.request("do anything").await;
        let error = desk.ended(&task, "failed").await["error"].take();
        assert!(text(&error).contains(words), "{error}");
        assert_eq!(desk.health().await["code"], after);
    }
}

#[tokio::test]
async fn owners_share_no_process_and_an_idle_one_makes_way_at_the_limit() {
    let mut world = World::new();
    world.set("QWEN_AUDIO_AGENT_IDENTITY_MODE", "browser");
    world.set("QWEN_AUDIO_AGENT_MAX_AGENTS", 1);
    let (provider, agent) = (Provider::serve(&mut world).await, ScriptedAgent::serve(&mut world).await);
    world.start().await;
    let mut owners = Vec::new();
    for _ in 0..2 {
        let reply = world.http("GET", "/api/tasks", &[], None).await;
        let cookie = reply.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap();
        let mut client = world.socket(&[("cookie", cookie)]).await.unwrap();
        client.send(json!({"type": "connect", "voiceEnabled": true}));
        let mut link = provider.accept().await;
        client.next("voice.ready").await;
        link.request("sort my post").await;
        owners.push((client, link));
    }
    let mut first = agent.started().await;
    let prompt = first.prompt().await;
    first.finish(&prompt, "Sorted.", "end_turn");
    let mut second = agent.started().await;
    assert_eq!(column(first.pid, "pid"), None);
    let second_prompt = second.prompt().await;
    assert!(second.peer.seen().all(|message| message["method"] != "session/resume"));

    // The first owner's actor goes with its process, and comes back for their next task.
    until("the idle agent actor to stop", async || {
        let tree = world.get("/api/debug/actors").await;
        (tree["actors"].as_array().unwrap().iter().filter(|actor| actor["kind"] == "agent").count() == 1).then_some(())
    })
    .await;
    owners[0].1.request("water the plants").await;
    second.finish(&second_prompt, "Sorted.", "end_turn");
    assert!(agent.started().await.prompt().await.to_string().contains("water the plants"));
}
